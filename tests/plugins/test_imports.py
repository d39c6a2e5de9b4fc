import subprocess
import sys


def test_importing_toolwire_and_its_entry_points_imports_no_engine():
    code = "import sys, toolwire.plugins.vllm, toolwire.plugins.sglang, toolwire.plugins.exo; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"vllm", "sglang", "transformers", "torch", "mlx", "mlx_lm", "exo"}.isdisjoint(loaded)
