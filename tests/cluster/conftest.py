from tests.stores.fixtures import own_postgres, postgres  # noqa: F401
