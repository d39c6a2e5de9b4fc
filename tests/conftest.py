"""The two stages of scripts/test. They have an option of their own, so that `-m` and `-k` stay free to narrow both."""


def pytest_addoption(parser):
    parser.addoption(
        "--stage", choices=("quick", "real"), help="only the tests without a real model, or those with one"
    )


def stage_of(item):
    return "real" if item.get_closest_marker("real_model") else "quick"


def pytest_collection_modifyitems(config, items):
    if stage := config.getoption("stage"):
        config.hook.pytest_deselected(items=[item for item in items if stage_of(item) != stage])
        items[:] = [item for item in items if stage_of(item) == stage]
