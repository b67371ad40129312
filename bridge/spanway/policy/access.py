"""Which grant and which credentials a role gets for a source."""

import hashlib
from dataclasses import dataclass, field
from typing import Self

from spanway.config.sources import Credential, Policy
from spanway.policy.grants import Grant


@dataclass(frozen=True, slots=True)
class Access:
    grant: Grant = field(default_factory=Grant)
    credential: Credential | None = None
    write_credential: Credential | None = None
    backend: str = ""
    """A digest of the source's settings. SQL names no database, so this is what ties an approval to one."""

    @classmethod
    def of(cls, source: Policy, role: Policy | None = None) -> Self:
        # A role that logs in as someone else must not write as the source's own, broader, account.
        owner = role if role and role.credential else source
        writer = (role and role.write_credential) or owner.write_credential or owner.credential
        backend = hashlib.sha256(source.model_dump_json().encode()).hexdigest()
        return cls(Grant.of(source, role), owner.credential, writer, backend)

    def credential_for(self, *, writes: bool) -> Credential | None:
        return self.write_credential if writes else self.credential
