"""`python -m sglang.launch_server`, where SGLang's GPU and media libraries are not installed."""

import inspect
import multiprocessing
import runpy
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_ABSENT = {"IPython", "datasets", "numba", "sgl_kernel", "soundfile", "timm", "torchaudio", "torchcodec", "torchvision"}
_NEEDS_A_GPU = "sglang.srt.multimodal.exact_gpu_image_preprocess"


class _Placeholder(type):
    """A class that can be subclassed, called, and used as a decorator, and has every attribute."""

    def __getattr__(cls, name):
        return _placeholder(name)


def _placeholder(name):
    if name.startswith("__"):
        raise AttributeError(name)
    methods = {"__init__": lambda *_, **__: None, "__call__": lambda _, function=None, *__, **___: function}
    return _Placeholder(name, (), methods)


class _EmptyModules:
    """Only SGLang is given these. Other packages look for the same libraries, and must find them missing."""

    def find_spec(self, name, path=None, target=None):
        package = name.partition(".")[0]
        if name == _NEEDS_A_GPU or (package in _ABSENT and (package in sys.modules or _importer() == "sglang")):
            return ModuleSpec(name, self, is_package=True)
        return None

    def create_module(self, spec):
        module = ModuleType(spec.name)
        module.__getattr__ = _placeholder
        return module

    def exec_module(self, module):
        pass


def _importer():
    frame = inspect.currentframe().f_back.f_back
    while frame.f_code.co_filename.startswith("<frozen importlib._bootstrap"):
        frame = frame.f_back
    return frame.f_globals["__name__"].partition(".")[0]


def _always_fork():
    """A spawned process would lack the empty modules, and would import everything again."""
    multiprocessing.set_start_method("fork")
    multiprocessing.set_start_method = lambda *_, **__: None


if __name__ == "__main__":
    sys.meta_path.insert(0, _EmptyModules())
    _always_fork()
    runpy.run_module("sglang.launch_server", run_name="__main__")
