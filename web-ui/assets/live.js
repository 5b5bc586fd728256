// Keeps a page up to date by fetching it again, and asks before a form cancels a job.

const PAUSE_MS = 1000;

/**
 * Makes a node like its fresh copy. Only what differs is touched, so that scrolling, selected text and opened details
 * stay as they are.
 * @param {ChildNode} node
 * @param {ChildNode} fresh
 * @returns {void}
 */
function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (!(node instanceof Element && fresh instanceof Element) || node.tagName !== fresh.tagName) {
    node.replaceWith(fresh);
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) node.setAttribute(name, value);
  const [children, freshChildren] = [[...node.childNodes], [...fresh.childNodes]];
  for (const [index, child] of children.entries()) {
    const freshChild = freshChildren[index];
    if (freshChild) patch(child, freshChild);
    else child.remove();
  }
  node.append(...freshChildren.slice(children.length));
}

/** @returns {Promise<void>} */
async function refresh() {
  const response = await fetch(location.href).catch(() => null);
  const isPage = response?.headers.get("content-type")?.startsWith("text/html");
  const text = isPage && (await response?.text().catch(() => null));
  if (text) {
    patch(document.body, new DOMParser().parseFromString(text, "text/html").body);
    return;
  }
  const state = document.getElementById("state");
  state?.classList.remove("running");
  state?.replaceChildren("The program has ended, or is out of reach");
}

document.addEventListener("submit", (event) => {
  const question = event.target instanceof HTMLFormElement && event.target.dataset.question;
  if (question && !confirm(question)) event.preventDefault();
});

while (document.body.hasAttribute("data-live")) {
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  if (!document.hidden) await refresh();
}
