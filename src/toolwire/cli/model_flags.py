"""The model that a command's flags name."""

from argparse import Namespace

from toolwire.model.model import Model


def load_model(flags: Namespace) -> Model:
    return Model.load(flags.model, format=flags.format, chat_template=flags.chat_template, revision=flags.revision)
