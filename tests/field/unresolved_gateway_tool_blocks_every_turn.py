"""One tool that the gateway cannot resolve fails the turn and every later turn, even those that do not need it.

https://github.com/Agenta-AI/agenta/issues/5327
"""

import kit

CONFIGURED = (kit.GET_ORDER, kit.SEARCH)
PROMPTS = ("What is the state of order 7?", "Find me a kettle.")


def resolve(tool: kit.Tool) -> None:
    """Asks the gateway whether it can serve a tool."""
    kit.retry(lambda: kit.shop_once(f"/gateway/tools/{tool.name}", expect=("state",)))


def turn(prompt: str) -> str:
    tools = []
    notices = []
    for tool in CONFIGURED:
        try:
            resolve(tool)
        except kit.Fault as fault:
            notice = f"The tool {tool.name} could not be resolved: {fault}"
            if kit.BUGGY:
                raise kit.Fault(notice, transient=False) from fault
            notices.append(notice)
        else:
            tools.append(tool)
    if not tools:
        raise kit.Fault("\n".join(notices), transient=False)
    answer = kit.converse("\n".join([prompt, *notices]), tools)
    return "\n".join([*notices, answer])


def main() -> None:
    failures = []
    for prompt in PROMPTS:
        try:
            print(turn(prompt))
        except kit.Fault as fault:
            failures.append(str(fault))
            kit.pause(fault, 0)
    if failures:
        raise kit.Fault(f"{len(failures)} of {len(PROMPTS)} turns failed: {failures[-1]}", transient=False)


kit.run(main)
