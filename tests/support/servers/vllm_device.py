"""A platform for vLLM that has no kernels, and names the scripted worker."""

from vllm.platforms.interface import Platform, PlatformEnum


class NoDevice(Platform):
    _enum = PlatformEnum.OOT
    device_name = "cpu"
    device_type = "cpu"
    dispatch_key = "CPU"
    dist_backend = "gloo"

    @classmethod
    def get_device_name(cls, device_id=0):
        return "cpu"

    @classmethod
    def is_pin_memory_available(cls):
        return False

    @classmethod
    def import_kernels(cls):
        pass

    @classmethod
    def update_block_size_for_backend(cls, config):
        pass

    @classmethod
    def check_and_update_config(cls, config):
        config.parallel_config.worker_cls = "tests.support.servers.vllm_worker.ScriptedWorker"
        config.scheduler_config.scheduler_cls = "tests.support.servers.vllm_worker.RecordingScheduler"
        config.scheduler_config.async_scheduling = False
        config.cache_config.block_size = 16
