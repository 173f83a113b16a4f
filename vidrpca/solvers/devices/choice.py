"""Opens a device by its name."""

from vidrpca.core.errors import VidrpcaError
from vidrpca.solvers.devices.cpu import Cpu
from vidrpca.solvers.devices.protocol import Device


def open_device(name: str) -> Device:
    """The device that `name` stands for, or one line on why it cannot be used."""
    if name == "cpu":
        return Cpu()
    if name != "cuda":
        raise ValueError(f"device must be 'cpu' or 'cuda', not {name!r}")
    try:
        import cupy

        cupy.cuda.runtime.getDeviceCount()
    except ImportError as error:
        raise VidrpcaError("the cuda device needs CuPy, from vidrpca's gpu extra") from error
    except RuntimeError as error:
        raise VidrpcaError(f"the cuda device found no usable GPU: {error}") from error
    from vidrpca.solvers.devices.gpu import Gpu

    return Gpu()
