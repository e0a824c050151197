"""An error inside a 200 reply is not looked for, so the run ends with 'no choices' and the reason is lost.

https://github.com/nodetool-ai/nodetool/pull/5755
"""

import kit


def reject_error(holder):
    """Raises the error in a reply or a choice. A numeric code stands for the HTTP status."""
    error = holder.get("error")
    code = error.get("code") if isinstance(error, dict) else None
    if isinstance(code, int) and 100 <= code <= 599:
        transient = code in (408, 429) or code >= 500
        raise kit.Fault(f"the model API reported {code}: {error.get('message')}", transient=transient, status=code)
    kit.reject_error(holder)


def attempt():
    payload = kit.read_json(kit.openai_send([kit.user("Describe a blue kettle.")]))
    choices = payload.get("choices") or []
    if not kit.BUGGY:
        for holder in [payload, *choices[:1]]:
            reject_error(holder)
    if not choices:
        raise kit.Fault("the provider returned no choices", transient=not payload.get("error"))
    return kit.text_of(kit.openai_checked(choices[0]["message"], choices[0]["finish_reason"]))


def main():
    return kit.retry(attempt)


kit.run(main)
