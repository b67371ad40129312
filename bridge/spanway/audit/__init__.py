"""A tamper-evident record of every call. Importing this package does not import SQLAlchemy."""

from spanway.audit.record import Record, Verdict
from spanway.audit.recorder import Audit

__all__ = ["Audit", "Record", "Verdict"]
