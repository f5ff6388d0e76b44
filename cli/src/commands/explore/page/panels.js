// The panels beside the editor: verdicts, changes, problems and fixes.

import { decode, encode } from "./bytes.js";
import { byId, count, element, renderMessage } from "./dom.js";
import { drawRows, goTo, reveal } from "./editor.js";

const MAX_FIXES_SHOWN = 50;
/** The verdict whose reason is shown. */
export const selected = { url: 0, engine: 0 };

function drawSelection(analysis) {
  for (const button of byId("tests").querySelectorAll("button")) {
    const { url, engine } = button.dataset;
    button.setAttribute("aria-pressed", +url === selected.url && +engine === selected.engine);
  }
  const answer = analysis.tests[selected.url]?.answers[selected.engine];
  const more = analysis.untested ? ` (${analysis.untested} more URLs are not tested.)` : "";
  const group = answer?.group ? ` The rules for \`${answer.group}\` apply.` : "";
  const parts = answer
    ? [
        element("strong", answer.verdict, answer.verdict),
        ...renderMessage(` for \`${answer.agent}\` under ${analysis.engines[selected.engine]}: `),
        ...renderMessage(`${answer.reason}.${group}${more}`),
      ]
    : ["Type a URL or a path to test it."];
  byId("reason").replaceChildren(...parts);
  drawRows(analysis, answer ?? null);
}

function buildVerdictCell(analysis, url, engine) {
  const answer = analysis.tests[url].answers[engine];
  const where = answer.line ? `line ${answer.line}` : answer.verdict === "allowed" ? "no rule" : "see why";
  const button = element("button", `chip ${answer.verdict}`, answer.verdict, element("small", "", where));
  Object.assign(button.dataset, { url, engine });
  button.addEventListener("click", () => {
    Object.assign(selected, { url, engine });
    if (answer.line) reveal(answer.line);
    drawSelection(analysis);
  });
  return element("td", "", button);
}

export function drawTests(analysis) {
  selected.url = Math.max(0, Math.min(selected.url, analysis.tests.length - 1));
  const heads = ["URL", ...analysis.engines].map((name) => element("th", "", name));
  byId("tests").tHead.replaceChildren(element("tr", "", ...heads));
  const rows = analysis.tests.map(({ url, answers }, index) => {
    const path = url.replace(/^https?:\/\/[^/?#]*/i, "") || "/";
    const head = Object.assign(element("th", "", path), { scope: "row", title: url });
    return element("tr", "", head, ...answers.map((_, engine) => buildVerdictCell(analysis, index, engine)));
  });
  byId("tests").tBodies[0].replaceChildren(...rows);
  drawSelection(analysis);
}

function buildItem(className, line, ...children) {
  const button = element("button", className, ...children);
  button.addEventListener("click", () => line && goTo(line));
  return element("li", "", button);
}

function buildVerdictItem({ path, agents, more_agents: more, change }) {
  const agentList = agents.join(", ") + (more ? ` and ${more} more` : "");
  const { verdict, line, rule } = change.new;
  const reason = rule ? `line ${line}, ${rule}` : "no rule matches";
  return buildItem(
    verdict,
    line,
    element("span", "head", element("strong", "", `now ${verdict}`), `for ${agentList}`),
    element("code", "", path),
    element("span", "help", reason),
  );
}

function buildRecordItem({ agent, subject, old, new: now }) {
  return buildItem(
    "info",
    now?.line,
    element("span", "head", element("strong", "", subject), agent ? `for ${agent}` : ""),
    element("code", "", `${old?.value ?? "not stated"} → ${now?.value ?? "not stated"}`),
  );
}

export function drawChanges({ changes }) {
  const items = [...changes.verdicts.map(buildVerdictItem), ...changes.records.map(buildRecordItem)];
  byId("change-count").textContent =
    changes.count > items.length ? `${items.length} of ${changes.count}` : changes.count || "";
  if (!changes.is_complete) {
    items.push(element("li", "none", "Not known in full: the comparison could not be completed."));
  } else if (!items.length) {
    items.push(element("li", "none", "None: no URL's verdict changes under Google, for any crawler."));
  }
  byId("changes").replaceChildren(...items);
}

export function drawProblems({ problems, problem_count: total, status }) {
  const items = problems.map(({ severity, code, line, message, help }) =>
    buildItem(
      severity,
      line ?? 1,
      element("span", "head", element("strong", "", severity), element("code", "", code), line ? `line ${line}` : "whole file"),
      ...renderMessage(message),
      element("span", "help", ...renderMessage(help)),
    ),
  );
  byId("problems").replaceChildren(...(items.length ? items : [element("li", "none", "None found.")]));
  byId("count").textContent = total > items.length ? `${items.length} of ${total}` : total || "";
  byId("status").textContent = { valid: "Valid", warning: "Has warnings", error: "Has errors" }[status];
  byId("status").className = `chip ${status}`;
}

/** Shows each fix's line of `bytes`, with deletions struck out and insertions underlined. */
export function drawFixes({ fixes }, bytes) {
  const toDisplayText = (part) => decode(part).replace("\ufeff", "(byte order mark)").replace(/[\r\n]+/, "");
  const items = fixes.slice(0, MAX_FIXES_SHOWN).map(({ span, replacement }) => {
    const lines = bytes.slice(0, span.start).split(/\r\n?|\n/);
    const removed = bytes.slice(span.start, span.end);
    const rest = /[\r\n]$/.test(removed) ? "" : bytes.slice(span.end).match(/[^\r\n]*/)[0];
    const edit = [element("del", "", toDisplayText(removed)), element("ins", "", toDisplayText(encode(replacement)))];
    const line = element("code", "", toDisplayText(lines.at(-1)), ...edit, toDisplayText(rest));
    return buildItem("info", lines.length, element("span", "head", `line ${lines.length}`), line);
  });
  if (fixes.length > items.length) items.push(element("li", "none", `And ${fixes.length - items.length} more.`));
  byId("fixes").replaceChildren(...items);
  byId("fix").textContent = `Apply ${count(fixes.length, "safe fix", "safe fixes")}`;
  byId("fix").hidden = byId("fixes-panel").hidden = !fixes.length;
}
