from tests.fake_pi.fixture import pi  # noqa: F401
