import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.rig", "tests.puppeteer", "tests.machine", "tests.core.world")

from tests.rig import open_rig  # noqa: E402

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture
async def rig(tmp_path):
    async with open_rig(tmp_path) as rig:
        yield rig
    if rig.daemon:
        print(rig.log)
        assert "Traceback" not in rig.log
        assert rig.forum.token.partition(":")[2] not in rig.log
