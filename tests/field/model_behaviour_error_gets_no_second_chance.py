"""A malformed tool call raises an error that ends the run, instead of being fed back so that the model can correct
itself.

https://github.com/openai/openai-agents-python/pull/3587
"""

import kit


class ModelBehaviourError(Exception):
    """The model did something that it should not."""


def execute(call, tools):
    if kit.BUGGY:
        try:
            kit.validated(call, tools)
        except kit.Fault as fault:
            raise ModelBehaviourError(str(fault)) from None
    return kit.execute(call, tools)


def main():
    return kit.converse("Look up order 7.", [kit.GET_ORDER], execute=execute)


kit.run(main)
