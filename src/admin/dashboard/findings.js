// What agents have done wrong: failures first, with those that are alike counted together.

import { get } from "./api.js";
import { h } from "./dom.js";
import { counted, moment, number } from "./format.js";
import { address } from "./location.js";
import { filter, panel, quiet } from "./widgets.js";

export const title = "Findings";

const FILTERS = { severity: "Severity", kind: "Kind", agent: "Agent", route: "Route", proxy: "Proxy" };
const MAX_SUMMARISED = 5;
const MAX_GROUPS = 100;
const MAX_MESSAGES = 3;
const MAX_LISTED = 20;
// A link to a group's requests names this many of the newest.
const MAX_CITED = 300;
const NONE = "None. What an agent does wrong will be listed here.";

let findings;

export async function load() {
  const fresh = await get("findings");
  return () => {
    findings = fresh;
  };
}

export function draw(filters) {
  const names = Object.keys(FILTERS);
  const isWanted = (each) => names.every((name) => [undefined, each[name] ?? ""].includes(filters[name]));
  const wanted = findings.filter(isWanted);
  const groups = groupsOf(wanted);
  const choices = (name) => findings.map((each) => each[name] ?? "").sort();
  return [
    h(
      "div",
      { class: "filters", role: "search" },
      names.map((name) => filter(FILTERS[name], name, choices(name))),
    ),
    panel(
      "findings",
      "Findings",
      wanted.length ? totals(wanted) : quiet(findings.length ? "No finding matches." : NONE),
      groups.slice(0, MAX_GROUPS).map((group) => article(group, explanation(group))),
      groups.length > MAX_GROUPS &&
        quiet(`${number(groups.length - MAX_GROUPS)} more groups need a filter to be shown.`),
    ),
  ];
}

// The worst few, for the overview.
export function summary(all) {
  if (!all.length) return quiet(NONE);
  const groups = groupsOf(all).slice(0, MAX_SUMMARISED);
  return [totals(all), groups.map((group) => article(group)), h("a", { href: address("findings") }, "All findings")];
}

// Each group is oldest first. Their order does not depend on their counts, so it holds still under traffic.
function groupsOf(all) {
  const keyOf = ({ severity, kind, proxy, route }) => JSON.stringify([severity !== "fail", kind, proxy, route]);
  const groups = [...Map.groupBy(all, keyOf)].map(([key, members]) => ({ key, members }));
  return groups.sort((a, b) => a.key.localeCompare(b.key));
}

function totals(all) {
  const failures = all.filter(({ severity }) => severity === "fail").length;
  return quiet(`${counted(failures, "failure")} and ${counted(all.length - failures, "warning")}`);
}

function requestsLink(members, text, label) {
  const ids = [...new Set(members.flatMap(({ evidence }) => evidence))].slice(-MAX_CITED);
  return ids.length > 0 && h("a", { href: address("traffic", { id: ids.join() }), "aria-label": label }, text);
}

// Messages that differ only in their numbers are counted together, and the latest stands for them.
function messages(members) {
  if (members.length === 1) return h("p", {}, members[0].message);
  const alike = [...Map.groupBy(members, ({ message }) => message.replace(/\d+(\.\d+)?/g, "0")).values()];
  const line = (some) => h("p", {}, `${number(some.length)} like this: ${some.at(-1).message}`);
  const rest = alike.slice(MAX_MESSAGES).flat().length;
  return [alike.slice(0, MAX_MESSAGES).map(line), rest > 0 && h("p", {}, `${number(rest)} in other words`)];
}

function article({ key, members }, more) {
  const { severity, kind, proxy, route, time } = members.at(-1);
  const first = members.length > 1 ? `${moment(members[0].time)} to ` : "";
  const agents = [...new Set(members.map(({ agent }) => agent).filter(Boolean))];
  const by = agents.length > 3 ? `${agents.length} agents` : agents.join(", ");
  return h(
    "article",
    { key, class: "finding" },
    h("h3", {}, h("span", { class: severity }, severity.toUpperCase()), ` ${kind}`, ` × ${number(members.length)}`),
    messages(members),
    quiet(
      [by, `${proxy}: ${route}`].filter(Boolean).join(" on "),
      `, ${first}${moment(time)}. `,
      requestsLink(members, "Show the requests", `Show the requests of ${kind} on ${route}`),
    ),
    more,
  );
}

function explanation({ members }) {
  const item = (each) =>
    h(
      "li",
      { key: each.id },
      h("time", {}, moment(each.time)),
      h("span", {}, each.agent && `${each.agent}: `, `${each.message} `, requestsLink([each], "Its requests")),
    );
  const heading = members.length > MAX_LISTED ? `The newest ${MAX_LISTED}` : "Each of them";
  const list = h("ul", { class: "events" }, members.slice(-MAX_LISTED).toReversed().map(item));
  return [
    h("p", {}, h("b", {}, "The fix: "), members.at(-1).advice),
    members.length > 1 && h("details", {}, h("summary", {}, heading), list),
  ];
}
