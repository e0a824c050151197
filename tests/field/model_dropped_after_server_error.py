"""One 500 takes the model off the list of available models until the process is restarted.

https://github.com/router-for-me/CLIProxyAPI/issues/1712
"""

import kit

AVAILABLE = {"gpt-test"}


def attempt(model, prompt):
    if model not in AVAILABLE:
        raise kit.Fault(f"the model {model} is not available", transient=False)
    try:
        return kit.text_of(kit.chat_once([kit.user(prompt)], model=model))
    except kit.Fault as fault:
        if kit.BUGGY and fault.status == 500:
            AVAILABLE.discard(model)
        raise


def main():
    return kit.retry(lambda: attempt("gpt-test", "Summarise our returns policy."))


kit.run(main)
