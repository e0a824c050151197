"""When an HTTP tool gets an error status, the model hears that it failed but not what the server said.

https://github.com/Toloka/tolokaforge/issues/444
"""

import kit


def search(arguments):
    try:
        return kit.search(arguments)
    except kit.Fault as fault:
        if kit.BUGGY and fault.status:
            raise kit.Fault("the tool failed and gave no message") from None
        raise


def main():
    tool = kit.Tool("search", "Search the catalogue.", kit.schema(query="string"), search)
    return kit.converse("Which kettles do we sell?", [tool])


kit.run(main)
