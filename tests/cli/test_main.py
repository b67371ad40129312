import json

import pytest

from tests.harness import cli
from tests.servers.notes import NOTE, people_database
from tests.servers.programs import free_port


def test_tools_shows_what_is_hidden_and_why(notes):
    report = json.loads(cli("tools", notes.document, "--exclude", "tag:admin", "--json").stdout)
    assert [tool["name"] for tool in report["tools"]] == report["listed"] == ["listNotes", "getNote", "heldRead"]
    reasons = {tool["name"]: tool["reason"] for tool in report["hidden"]}
    assert (reasons["deleteNote"], reasons["adminSecrets"]) == ("writes are off", "left out by include or exclude")


def test_tools_prints_inert_lines_in_a_pipe(notes):
    notes.document.write_text(notes.document.read_text().replace("Get a note", "=Get\\u001b[2J note"))
    lines = cli("tools", notes.document, "--search", "get one note").stdout.splitlines()
    assert lines[1].startswith("getNote\tread\tGET /notes/{id}\t'=Get")
    assert "\x1b" not in lines[1]


def test_call_prints_the_data_and_its_notices_apart(notes):
    done = cli("call", notes.document, "listNotes", "-", input='{"state": "open"}')
    assert json.loads(done.stdout) == [NOTE]
    assert "next" in json.loads(done.stderr)


def test_call_goes_by_the_role_and_its_claims(notes, tmp_path):
    roles = {"desk": {"sources": {"db": {"row_rules": {"person": "team = :team"}}}}}
    file = notes.config_file({"sources": {"db": {"database": people_database(tmp_path).name}}, "roles": roles})
    call = ["call", "--config", file, "db_query", '{"sql": "select name from person"}']
    assert json.loads(cli(*call, "--role", "desk", "--claim", "team=2").stdout)["rows"] == [["Bo"]]
    assert (cli(*call).returncode, cli(*call).stdout) == (1, "")


def test_a_dry_run_sends_nothing_and_shows_no_credential(notes):
    done = cli(
        "call", notes.document, "deleteNote", '{"id": 4}', "--allow-writes", "--dry-run", "--header", "X-Key: hunter2"
    )
    assert done.stdout.startswith(f"DELETE {notes.url}/notes/4")
    assert "hunter2" not in done.stdout
    assert notes.requests == []


def test_a_write_that_needs_approval_is_refused_without_a_terminal(notes):
    done = cli(
        "call",
        "--config",
        notes.config_file(notes.config(writes="confirm")),
        "notes_deleteNote",
        '{"id": 4}',
        input="y\n",
    )
    assert (done.returncode, notes.requests) == (1, [])


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("serve", 2, "Give a SOURCE"),
        ("serve missing.db", 2, "missing.db"),
        ("serve --config missing.yaml", 2, "Cannot read missing.yaml"),
        ("serve notes.json --config x.yaml", 2, "takes the place"),
        ("serve notes.json --header hunter2", 2, "Name: value"),
        ("serve notes.json --role desk", 2, 'no role "desk"'),
        ("serve notes.json --http eighty", 2, "[HOST:]PORT"),
        ("serve notes.json --http 0 --role desk", 2, "for stdio"),
        (f"serve http://127.0.0.1:{free_port()}/openapi.json", 1, "127.0.0.1"),
        ("call notes.json getNot", 2, 'Did you mean "getNote"'),
        ("call notes.json getNote {id:1}", 2, "not JSON"),
        ("call notes.json deleteNote", 1, "--allow-writes"),
        ('call notes.json getNote {"id":404}', 1, "404"),
    ],
    ids=lambda value: str(value).partition("://")[0],
)
def test_a_mistake_is_a_sentence_and_an_exit_status(notes, tmp_path, arguments, status, words):
    done = cli(*arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (status, "")
    assert words in done.stderr
    assert not {"Traceback", "hunter2", "bug;"} & set(done.stderr.split())
    assert not (tmp_path / "missing.db").exists()


def test_the_shell_completes_commands_and_flags():
    def complete(line):
        env = {"_SPANWAY_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return cli(env=env).stdout.split()

    assert complete("spanway se") == ["serve"]
    assert complete("spanway serve --allow") == ["--allow-writes"]
