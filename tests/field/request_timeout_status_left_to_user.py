"""A 408 that asks for another try or a smaller request ends the turn, with neither a retry nor a trimmed context.

https://github.com/microsoft/vscode-copilot-release/issues/7640
"""

import sys

import kit

FILES = [f"# module_{number}.py\n" + "total += price\n" * 20 for number in range(4)]


def main():
    files = list(FILES)

    def attempt():
        prompt = "\n".join(["Suggest a better name for the variable total.", *files])
        return kit.text_of(kit.chat_once([kit.user(prompt)], stream=True))

    def again(fault):
        if fault.status == 408:
            if kit.BUGGY:
                return False
            del files[max(1, len(files) // 2) :]
        return fault.transient

    answer = kit.retry(attempt, again)
    if len(files) < len(FILES):
        print(f"note: only {len(files)} of {len(FILES)} files were sent", file=sys.stderr)
    return answer


kit.run(main)
