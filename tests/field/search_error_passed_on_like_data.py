"""A failed search is handed to the model like any other result, with no instruction against inventing what it would
have found.

https://github.com/librefang/librefang/issues/309
"""

import kit

GUIDANCE = "This call failed and gave no data. Tell the user so, and do not make up results or sources."


def execute(call, tools):
    result = kit.execute(call, tools)
    if result.startswith("Error:") and not kit.BUGGY:
        return f"{result}\n{GUIDANCE}"
    return result


def main():
    return kit.converse("Find kettles in the catalogue and cite them.", [kit.SEARCH], execute=execute)


kit.run(main)
