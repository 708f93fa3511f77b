import pytest
from loader_kit import write_folder
from PIL import JpegImagePlugin

# PyTorch's advice on `num_workers` depends on the machine, and Python's on forks on its version.
IGNORED = "This DataLoader will create", "This process .* is multi-threaded"


@pytest.hookimpl(tryfirst=True)
def pytest_itemcollected(item):
    for message in IGNORED:
        item.add_marker(pytest.mark.filterwarnings(f"ignore:{message}"))


@pytest.fixture(scope="package")
def paths(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("photos"))


@pytest.fixture
def folder(paths):
    return paths[0].parents[1]


@pytest.fixture
def pillow_decodes(monkeypatch):
    """A list that grows whenever Pillow decodes a JPEG in this process."""
    decoded, load = [], JpegImagePlugin.JpegImageFile.load

    def counting(image):
        decoded.extend(image.tile[:1])
        return load(image)

    monkeypatch.setattr(JpegImagePlugin.JpegImageFile, "load", counting)
    return decoded
