from collections.abc import Generator

import pytest
from deployment import compose, up


@pytest.fixture(scope="session")
def running(request: pytest.FixtureRequest) -> None:
    request.addfinalizer(lambda: compose("down", "--volumes", "--timeout", "0"))
    up()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed:
        report.sections.append(("The containers' logs", compose("logs", "--tail", "20")))
    return report
