import pytest

pytest.register_assert_rewrite("tests.daemon.steps")


@pytest.fixture
def pm(rig):
    return rig.add("pm")


@pytest.fixture
def builder(rig):
    return rig.add("builder")


@pytest.fixture
def tester(rig, builder):
    return rig.add("tester")


@pytest.fixture
def repo(rig):
    """The project as a git repository, with a check that fails until there is a file called fixed."""
    rig.commit({"app.txt": "one\ntwo\nthree\n", ".gitignore": "*.local\n"})
    rig.check(tests="test -f fixed")
    return rig.project
