// DOM helpers. They insert strings as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

/** Renders text between backticks as `<code>`. */
export const renderMessage = (message) =>
  message.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part));

export const count = (number, noun, plural = `${noun}s`) => `${number} ${number === 1 ? noun : plural}`;

/** Shows `message` in the element `id`, or hides the element if `message` is empty. */
export function notify(id, message) {
  byId(id).replaceChildren(...renderMessage(message));
  byId(id).hidden = !message;
}
