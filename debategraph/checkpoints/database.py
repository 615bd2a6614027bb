"""Where a PostgreSQL database is. Its secrets are kept apart, so that the rest can be stored and shown."""

from dataclasses import dataclass, field

from psycopg import Error
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from debategraph.errors import InputError

_SECRETS = ("password", "sslpassword", "oauth_client_secret", "scram_client_key", "scram_server_key")
_DEFAULTS = {
    "application_name": "debategraph",
    "connect_timeout": "5",
    # Without these, a query to a machine that has vanished waits for hours.
    "keepalives_idle": "20",
    "keepalives_interval": "5",
    "keepalives_count": "4",
    "tcp_user_timeout": "40000",
}
_UNREADABLE = (
    "--store is not a PostgreSQL URL. Write postgresql://USER@HOST:PORT/DATABASE, and give the password in "
    "PGPASSWORD or ~/.pgpass. Inside a URL, write @ as %40, / as %2F, % as %25 and a space as %20."
)


@dataclass(frozen=True)
class Database:
    settings: dict[str, str]
    """libpq's connection parameters, without secrets."""
    secrets: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def parse(cls, url: str) -> "Database":
        """Never repeats a URL that it cannot read, since there is no telling which part is the password."""
        if not url.startswith(("postgresql://", "postgres://")):
            raise InputError(_UNREADABLE)
        try:
            settings = {name: str(value) for name, value in conninfo_to_dict(url).items()}
        except (Error, UnicodeError):
            raise InputError(_UNREADABLE) from None
        # A bare @ or / in a password makes libpq read the rest of it as one of these.
        if "@" in settings.get("host", "") + settings.get("dbname", "") or settings.get("port", "").strip(
            "0123456789,"
        ):
            raise InputError(_UNREADABLE)
        secrets = {name: settings.pop(name) for name in _SECRETS if name in settings}
        return cls(settings, secrets)

    def conninfo(self) -> str:
        return make_conninfo("", **{**_DEFAULTS, **self.settings, **self.secrets, "client_encoding": "utf8"})

    def __str__(self) -> str:
        user, host, port, name = (self.settings.get(part, "") for part in ("user", "host", "port", "dbname"))
        return f"postgresql://{user and f'{user}@'}{host}{port and f':{port}'}/{name}"
