import torch

from toolwire.engines.embedded.network import WideProducts


def test_widened_products_keep_the_models_type_and_its_values():
    torch.manual_seed(0)
    layer, rows = torch.nn.Linear(64, 8, dtype=torch.bfloat16), torch.randn(1, 40, 64, dtype=torch.bfloat16)
    with WideProducts():
        widened = layer(rows)
    torch.testing.assert_close(widened, layer(rows), atol=0.02, rtol=0.02)
