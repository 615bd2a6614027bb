"""Images as models accept them, named by the hash of their bytes."""

from base64 import b64encode
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256


@dataclass(frozen=True)
class Image:
    data: bytes = field(repr=False)
    media_type: str

    @cached_property
    def hash(self) -> str:
        return sha256(self.data).hexdigest()

    @cached_property
    def data_uri(self) -> str:
        return f"data:{self.media_type};base64,{b64encode(self.data).decode()}"
