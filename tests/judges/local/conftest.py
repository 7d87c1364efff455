import pytest


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """Gives the folder of a family's tiny model, which is made once."""
    from tests.judges.local.engine_setup import FAMILIES

    made = {}

    def folder(family):
        if family not in made:
            made[family] = FAMILIES[family](tmp_path_factory.mktemp("model"))
        return made[family]

    return folder
