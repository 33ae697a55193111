// Text and its entities as DOM. Text only ever enters the DOM as text nodes.

const STYLES = { bold: "strong", italic: "em", underline: "u", strikethrough: "s", spoiler: "span" };
const BLOCKS = ["pre", "blockquote", "expandable_blockquote"];

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function link(url, ...children) {
  const address = /^\w+:\/\/|^tg:/.test(url) ? url : `http://${url}`;
  const node = element("a", "", ...children);
  if (/^https?:/i.test(address)) Object.assign(node, { href: address, target: "_blank", rel: "noreferrer" });
  return node;
}

// Entities come sorted, outermost first, and count UTF-16 units just as JavaScript strings do.
// Styles may overlap anything, so they go on last, piece by piece. The others nest.
function formatted(text, entities) {
  const spans = entities.map((entity) => ({ ...entity, end: entity.offset + entity.length }));
  const styles = spans.filter(({ type }) => type in STYLES);
  const waiting = spans.filter(({ type }) => !(type in STYLES));

  function styled(from, to) {
    const edges = styles.flatMap(({ offset, end }) => [offset, end]).filter((at) => from < at && at < to);
    const cuts = [...new Set([from, ...edges, to])].sort((a, b) => a - b);
    return cuts.slice(1).map((end, index) => {
      const covering = styles.filter((style) => style.offset <= cuts[index] && end <= style.end);
      return covering.reduceRight(withStyle, text.slice(cuts[index], end));
    });
  }

  function nested(from, to) {
    const nodes = [];
    while (waiting.length && waiting[0].offset < to) {
      const entity = waiting.shift();
      const { type, end } = entity;
      const start = Math.max(entity.offset, from);
      const inner = type === "code" || type === "pre" ? [text.slice(start, end)] : nested(start, end);
      nodes.push(...styled(from, start), container(entity, text.slice(start, end), inner));
      // A block ends its own line, so the line break after it would show as a second one.
      from = BLOCKS.includes(type) && end < to && text[end] === "\n" ? end + 1 : end;
    }
    return [...nodes, ...styled(from, to)];
  }

  return nested(0, text.length);
}

function withStyle(inner, { type }) {
  return type === "spoiler" ? spoiler(inner) : element(STYLES[type], "", inner);
}

function container({ type, url, language }, words, inner) {
  if (type === "text_link" || type === "url") return link(url ?? words, ...inner);
  if (type === "expandable_blockquote") return expandable(inner);
  const node = element(["code", "pre", "blockquote"].includes(type) ? type : "span", "", ...inner);
  if (language) node.dataset.language = language;
  return node;
}

// As in Telegram, one press uncovers all of a message's spoilers, and does not follow a link under it.
function spoiler(inner) {
  const node = Object.assign(element("span", "spoiler", element("span", "", inner)), { tabIndex: 0 });
  node.setAttribute("role", "button");
  node.setAttribute("aria-label", "Show spoiler");
  node.onclick = (event) => {
    event.preventDefault();
    for (const cover of node.closest(".text").querySelectorAll(".spoiler")) {
      cover.replaceWith(...cover.firstChild.childNodes);
    }
  };
  node.onkeydown = (event) => ["Enter", " "].includes(event.key) && node.onclick(event);
  return node;
}

function expandable(inner) {
  const toggle = element("button");
  const node = element("blockquote", "expandable", element("div", "", ...inner), toggle);
  toggle.onclick = () => (toggle.textContent = node.classList.toggle("folded") ? "Expand" : "Collapse");
  toggle.onclick();
  return node;
}

// A preview must not give a spoiler away.
function withoutSpoilers(text, entities) {
  const hide = (rest, { offset, length }) => rest.slice(0, offset) + "░".repeat(length) + rest.slice(offset + length);
  return entities.filter(({ type }) => type === "spoiler").reduce(hide, text);
}
