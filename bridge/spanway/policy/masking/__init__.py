"""Applies `mask.fields` and `mask.detect` to whatever leaves the bridge. Column masks are a database's own job."""

from spanway.policy.masking.fields import Fields
from spanway.policy.masking.replies import applies, mask_call, mask_error, mask_result, mask_value

__all__ = ["Fields", "applies", "mask_call", "mask_error", "mask_result", "mask_value"]
