"""The tools of a database. Each drafts SQL, has the gate admit it, and hands it to the database."""
