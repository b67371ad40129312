import asyncio
import contextlib
import sys

import pytest

from spanway.errors import CallError, ConfigError
from spanway.policy import state as state_module
from spanway.policy.state import State, check_rate, check_state_url
from spanway.redaction import scrub
from tests.servers.redis import PASSWORD, running_redis


@pytest.fixture
def redis():
    with running_redis() as server:
        yield server


@pytest.fixture
async def replicas(redis, monkeypatch):
    monkeypatch.setattr(state_module, "PATIENCE", 30)
    async with contextlib.aclosing(State(redis.url)) as one, contextlib.aclosing(State(redis.url)) as two:
        yield one, two


@pytest.fixture(params=["in the process", "in Redis"])
async def state(request, monkeypatch):
    monkeypatch.setattr(state_module, "PATIENCE", 30)
    with running_redis() if request.param == "in Redis" else contextlib.nullcontext() as redis:
        async with contextlib.aclosing(State(redis and redis.url)) as state:
            yield state


async def allowed(state, key, rate):
    try:
        await state.take(key, rate)
    except CallError:
        return False
    return True


async def test_each_caller_has_its_own_allowance_and_is_told_when_to_retry(state):
    assert [await allowed(state, "ada", "2/hour") for _ in range(3)] == [True, True, False]
    assert await allowed(state, "bo", "2/hour")
    with pytest.raises(CallError, match=r"2/hour is used up\. Try again in \d+ s") as refusal:
        await state.take("ada", "2/hour")
    assert refusal.value.code == "rate_limited"
    assert 3000 < refusal.value.details["retry_after"] <= 3600


async def test_an_allowance_and_a_nonce_come_back_in_time(state):
    await state.take("ada", "1/second")
    assert await state.use_once("brief", 1)
    await asyncio.sleep(1.1)
    assert await allowed(state, "ada", "1/second")
    assert await state.use_once("brief", 1)


async def test_a_nonce_works_once(state):
    assert [await state.use_once(nonce, 600) for nonce in "abab"] == [True, True, False, False]


async def test_replicas_that_race_share_one_allowance_and_one_use(replicas):
    assert sum(await asyncio.gather(*(allowed(state, "ada", "30/hour") for state in replicas * 100))) == 30
    assert sum(await asyncio.gather(*(state.use_once("nonce", 600) for state in replicas * 50))) == 1


def test_an_approval_outlives_a_process_only_with_redis():
    assert State(None).epoch != State(None).epoch
    assert State("redis://127.0.0.1").epoch == State("redis://127.0.0.1").epoch


@pytest.mark.parametrize("outage", ["stopped", "frozen"])
async def test_an_outage_refuses_approvals_and_limits_rates_locally(redis, replicas, outage, monkeypatch, caplog):
    state, _ = replicas
    assert await state.ready()
    with monkeypatch.context() as briefly, redis.frozen() if outage == "frozen" else stopped(redis):
        briefly.setattr(state_module, "PATIENCE", 0.2)
        assert [await allowed(state, "ada", "2/hour") for _ in range(3)] == [True, True, False]
        with pytest.raises(CallError) as refusal:
            await state.use_once("nonce", 600)
        assert refusal.value.code == "unavailable"
        assert not await state.ready()
    assert await state.use_once("another", 600)
    assert caplog.text.count("Redis is down") == caplog.text.count("Redis is back") == 1
    assert PASSWORD not in caplog.text


async def test_a_restart_between_calls_goes_unnoticed(redis, replicas, caplog):
    state, _ = replicas
    await state.take("ada", "9/hour")
    with stopped(redis):
        pass
    assert await state.use_once("nonce", 600)
    await state.take("ada", "9/hour")
    assert "Redis is down" not in caplog.text


@contextlib.contextmanager
def stopped(redis):
    redis.stop()
    yield
    redis.start()


@pytest.mark.parametrize("rate", ["60/minute", "5 per hour", "100/10 seconds", "1/DAY"])
def test_rates_that_are_understood(rate):
    assert check_rate(rate) == rate


@pytest.mark.parametrize("rate", ["", "60", "fast", "0/minute", "-1/minute", "5/fortnight", "1/second;5/day"])
def test_rates_that_are_not(rate):
    with pytest.raises(ValueError, match="such as 60/minute"):
        check_rate(rate)


def test_the_url_must_be_of_redis_and_its_password_is_a_secret():
    with pytest.raises(ValueError, match="redis://"):
        check_state_url("cache:6379")
    check_state_url("rediss://:p%40ss-of-the-cache@127.0.0.1")
    assert scrub("p@ss-of-the-cache") == "***"


def test_a_missing_client_library_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "redis.asyncio", None)
    with pytest.raises(ConfigError, match=r"spanway\[redis\]"):
        State("redis://127.0.0.1")


@pytest.mark.parametrize("url", ["redis://127.0.0.1:port", "redis://127.0.0.1?speed=fast"])
def test_a_url_that_the_client_cannot_use_is_refused_at_the_start(url):
    with pytest.raises(ConfigError, match="not a valid Redis URL"):
        State(url)
