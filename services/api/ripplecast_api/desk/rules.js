// Lists, adds, changes and deletes alert rules.

import { get, request } from "./api.js";
import { h, patch } from "./dom.js";
import { count } from "./format.js";
import { live } from "./live.js";
import { byline, card, empty, field, select } from "./parts.js";

const PATH = "alerts/rules";
const KINDS = [
  ["forecast", "Its forecast passes a size"],
  ["lower_bound", "The low end of its range passes a size"],
  ["supercritical", "It turns supercritical"],
  ["author", "It is by a watched author"],
];
const needsSize = (kind) => kind === "forecast" || kind === "lower_bound";

export function condition({ kind, size, author }) {
  if (needsSize(kind)) return `${kind === "forecast" ? "Forecast" : "Low end"} above ${count(size)}`;
  const subject = kind === "author" ? `By ${author ?? "a watched author"}` : "Supercritical";
  return size == null ? subject : `${subject}, forecast above ${count(size)}`;
}

export function rulePanels(signal) {
  const list = h("div", { tabindex: -1 });
  const editor = ruleEditor(() => refresh());

  async function remove(rule) {
    if (!confirm(`Delete the rule “${rule.name || condition(rule)}”?`)) return;
    await editor.send("DELETE", rule.id);
    list.focus();
  }

  function entry(rule) {
    const name = rule.name || condition(rule);
    const action = (text, act) =>
      h("button.link", { type: "button", "aria-label": `${text} ${name}`, onclick: () => act(rule) }, text);
    return h(
      "li.rule",
      { "data-key": rule.id },
      h(
        "h3",
        h("bdi", name),
        rule.can_fire ? h("span.badge.good", "Watching") : h("span.badge.warning", "Cannot fire yet"),
      ),
      h("span.actions", action("Edit", editor.edit), action("Delete", remove)),
      byline(rule.name && h("bdi", condition(rule)), rule.webhook && `to ${rule.webhook}`),
      rule.reason && h("p.reason", rule.reason),
    );
  }

  const refresh = live(
    list,
    signal,
    10,
    (round) => get(PATH, {}, round),
    ({ rules, webhooks }) => {
      editor.offer(webhooks);
      return rules.length
        ? h("ul.entries", rules.map(entry))
        : empty("There are no rules yet. Add the first below.");
    },
  );
  return [card("Rules", null, list), editor.element];
}

function ruleEditor(saved) {
  const kind = select("kind", KINDS);
  const size = h("input", { type: "number", min: 1, step: 1, inputmode: "numeric" });
  const author = h("input", {
    maxlength: 256,
    placeholder: "The exact id, not a handle",
    autocapitalize: "off",
  });
  const name = h("input", { maxlength: 100, placeholder: "Optional" });
  const webhook = h("select");
  const controls = { kind, size, author, name, webhook };
  const [authorField, webhookField] = [field("Author", author), field("Send to", webhook)];
  const submit = h("button.primary");
  const cancel = h("button", { type: "button", onclick: () => edit(null) }, "Cancel");
  const outcome = h("p", { role: "status" });
  const hint = h("p.muted");
  const form = h(
    "form.editor",
    field("Alert on a post when", kind),
    authorField,
    h("div.fields", field("Size, in reposts", size), field("Name", name)),
    webhookField,
    hint,
    h("div.actions", submit, cancel, outcome),
  );
  const element = card("New rule", null, form);
  let editing;

  function fit() {
    size.required = needsSize(kind.value);
    size.placeholder = size.required ? "" : "Optional";
    author.required = kind.value === "author";
    authorField.hidden = !author.required;
  }

  function edit(rule) {
    editing = rule?.id;
    for (const [key, control] of Object.entries(controls)) control.value = rule?.[key] ?? "";
    kind.value ||= KINDS[0][0];
    webhook.value ||= "";
    element.querySelector("h2").textContent = element.ariaLabel = rule ? "Edit the rule" : "New rule";
    submit.textContent = rule ? "Save the rule" : "Add the rule";
    if (rule || document.activeElement === cancel) kind.focus();
    cancel.hidden = !rule;
    patch(outcome);
    fit();
  }

  async function send(method, id, json) {
    try {
      await request(id ? `${PATH}/${encodeURIComponent(id)}` : PATH, { method, json });
      if (id === editing) edit(null);
      patch(outcome, json ? "Saved." : "Deleted.");
    } catch (error) {
      patch(outcome, h("span.problem", `Not ${json ? "saved" : "deleted"}: ${error.message}.`));
    }
    await saved();
  }

  function offer(webhooks) {
    patch(
      webhook,
      h("option", { value: "" }, "Every webhook"),
      webhooks.map((each) => h("option", { "data-key": each }, each)),
    );
    webhookField.hidden = !webhooks.length;
    patch(hint, !webhooks.length && "To get alerts in Slack too, set RIPPLECAST_WEBHOOKS on the service.");
  }

  kind.onchange = fit;
  form.onsubmit = (event) => {
    event.preventDefault();
    send(editing ? "PUT" : "POST", editing, {
      kind: kind.value,
      size: size.value ? Number(size.value) : null,
      author: author.required ? author.value.trim() : null,
      name: name.value.trim() || null,
      webhook: webhook.value || null,
    });
  };
  edit(null);
  return { element, edit, send, offer };
}
