import pytest

from tests.simulated_door import SimulatedDoor


@pytest.fixture
def make_door(state):
    made = []

    def make(**options):
        made.append(SimulatedDoor(options.pop("state", state), **options))
        return made[-1]

    yield make
    for door in made:
        door.close()


@pytest.fixture
def door(make_door):
    return make_door()
