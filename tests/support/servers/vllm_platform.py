"""The entry point that gives vLLM a platform with no device. vLLM loads it while it is still importing itself."""

import sys
from types import ModuleType

# vLLM imports this only for an annotation, and it needs torchvision. Images go through its twin for Pillow.
_GEMMA_IMAGES = "transformers.models.gemma3.image_processing_gemma3"


def platform():
    module = sys.modules[_GEMMA_IMAGES] = ModuleType(_GEMMA_IMAGES)
    module.Gemma3ImageProcessor = object
    return "tests.support.servers.vllm_device.NoDevice"
