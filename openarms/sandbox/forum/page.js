// The page shows what the event stream says, and nothing else. Text only ever enters the DOM as text nodes.

const MAX_TEXT = 4096;
const TAGS = {
  bold: "strong", italic: "em", underline: "u", strikethrough: "s", code: "code", pre: "pre",
  blockquote: "blockquote", expandable_blockquote: "blockquote",
};
const $ = (id) => document.getElementById(id);
const clock = new Intl.DateTimeFormat([], { hour: "numeric", minute: "2-digit" });
const bytes = new Intl.NumberFormat("en");

const topics = new Map(); // By id; General is null.
let current = null;
let wanted; // A topic just made here, to be opened when it arrives.
let toastTimer;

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

function toast(text, seconds = 5) {
  $("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => $("toast").replaceChildren(), seconds * 1000);
}

async function post(path, body) {
  try {
    const response = await fetch(path + location.search, { method: "POST", body: JSON.stringify(body) });
    if (response.ok) return await response.json();
    toast(`Not done: ${await response.text()}`);
  } catch {
    toast("Not done: the forum does not answer.");
  }
  return null;
}

// Messages

// Entities come sorted, outermost first, and count UTF-16 units just as JavaScript strings do.
function formatted(text, entities, from, to) {
  const nodes = [];
  while (entities.length && entities[0].offset < to) {
    const entity = entities.shift();
    const start = Math.max(entity.offset, from);
    const end = Math.max(start, Math.min(entity.offset + entity.length, to));
    const inner = formatted(text, entities, start, end);
    const tag = TAGS[entity.type] ?? "span";
    nodes.push(text.slice(from, start), entity.url ? link(entity.url, ...inner) : element(tag, "", ...inner));
    // A block ends its own line, so the line break after it would show as a second one.
    from = ["pre", "blockquote"].includes(tag) && end < to && text[end] === "\n" ? end + 1 : end;
  }
  return [...nodes, text.slice(from, to)];
}

function inlineButton(message, { text, url, callback_data: data }) {
  if (url) return link(url, text);
  const button = element("button", "", text);
  button.onclick = () => post("/tap", { message: message.id, data });
  return button;
}

function fileLink({ id, file: { name, size } }) {
  const anchor = Object.assign(element("a", "", name), { href: `/documents/${id}${location.search}`, download: name });
  return element("p", "file", anchor, `${bytes.format(size)} ${size === 1 ? "byte" : "bytes"}`);
}

// Its size is given beforehand, so that the messages do not jump when it has loaded.
function photoLink({ id, photo: { digest, width, height } }) {
  const address = `/photos/${id}/${digest}${location.search}`;
  const image = Object.assign(element("img"), { src: address, alt: "Photo", width, height });
  return Object.assign(element("a", "photo", image), { href: address, target: "_blank" });
}

// One line that stands for a message.
function summary({ text, file }) {
  return text ? [...text.replace(/\s+/g, " ")].slice(0, 200).join("") : (file?.name ?? "Photo");
}

function drawQuote(topic, { quote, replyTo }) {
  const replied = topic.messages.get(replyTo);
  if (replied) quote.replaceChildren(element("strong", "", replied.sender), element("span", "", replied.summary));
  else quote.replaceChildren(element("span", "", "Deleted message"));
}

function redrawQuotes(topic, id) {
  for (const message of topic.messages.values()) if (message.replyTo === id) drawQuote(topic, message);
}

function replyButton(message) {
  const button = element("button", "reply", "Reply");
  button.onclick = () => setReply(message.id);
  return button;
}

function article(message) {
  const bubble = element("div", "bubble");
  if (!message.mine) bubble.append(element("p", "sender", message.sender));
  if (message.quote) bubble.append(message.quote);
  if (message.file) bubble.append(fileLink(message));
  if (message.photo) bubble.append(photoLink(message));
  const notes = ["pinned", "edited", "silent"].filter((note) => message[note]);
  const meta = element("p", "meta", [...notes, clock.format(message.date * 1000)].join(" · "), replyButton(message));
  if (message.reaction) meta.prepend(element("span", "reaction", message.reaction));
  const body = formatted(message.text, [...message.entities], 0, message.text.length);
  bubble.append(element("div", "text", ...body), meta);
  const rows = message.keyboard.map((row) => element("div", "row", ...row.map((b) => inlineButton(message, b))));
  const node = element("article", message.mine ? "mine" : "", bubble, ...rows);
  node.setAttribute("aria-label", `From ${message.sender}`);
  return node;
}

function scrollToEnd() {
  $("scroller").scrollTop = $("scroller").scrollHeight;
}

// Topics

function addTopic(id, name) {
  const parts = Object.fromEntries(["icon", "name", "preview", "count"].map((p) => [p, element("span", p)]));
  const button = element("button", "topic", parts.icon, element("span", "about", parts.name, parts.preview), parts.count);
  parts.icon.style.setProperty("--hue", (215 + topics.size * 137) % 360);
  button.onclick = () => open(id);
  $("topics").append(element("li", "", button));
  topics.set(id, { id, name, button, parts, messages: new Map(), unread: new Set(), draft: "", replyTo: null });
}

function drawTopic({ id, name, closed, typing, button, parts, messages, unread }) {
  const isOpen = id === current;
  const size = `${messages.size} ${messages.size === 1 ? "message" : "messages"}`;
  parts.icon.textContent = id === null ? "#" : [...name][0].toUpperCase();
  parts.name.textContent = name;
  parts.preview.textContent = [...messages.values()].at(-1)?.summary ?? "";
  parts.count.textContent = messages.size;
  button.classList.toggle("unread", unread.size > 0);
  button.setAttribute("aria-label", `${name}, ${size}${unread.size ? ", unread" : ""}`);
  button.ariaCurrent = isOpen ? "page" : null;
  if (!isOpen) return;
  $("title").textContent = name;
  $("activity").textContent = typing ? "typing…" : size + (closed ? " · closed" : "");
  $("text").placeholder = `Write in ${name}`;
  $("empty").hidden = messages.size > 0;
  drawPinned(messages);
  drawReply();
}

// Of several pinned messages, the bar shows the one sent last.
function drawPinned(messages) {
  const pinned = [...messages.values()].findLast((message) => message.pinned);
  $("pinned").hidden = !pinned;
  $("pinned-text").textContent = pinned?.summary ?? "";
  $("pinned-show").onclick = () => pinned.node.scrollIntoView();
}

function open(id) {
  if (topics.has(current)) topics.get(current).draft = $("text").value;
  current = id;
  const topic = topics.get(id);
  topic.unread.clear();
  $("messages").replaceChildren(...[...topic.messages.values()].map((message) => message.node));
  setDraft(topic.draft);
  topics.forEach(drawTopic);
  scrollToEnd();
}

// The event stream

const apply = {
  topic({ id, name, closed, deleted }) {
    if (!topics.has(id)) addTopic(id, name);
    Object.assign(topics.get(id), { name, closed });
    if (deleted) {
      topics.get(id).button.parentNode.remove();
      topics.delete(id);
      if (id === current) open(null);
    } else if (id === wanted) {
      wanted = undefined;
      open(id);
    }
  },
  message(message) {
    const topic = topics.get(message.topic);
    if (!topic) return;
    const shown = topic.messages.get(message.id)?.node;
    if (message.deleted) {
      shown?.remove();
      topic.messages.delete(message.id);
      topic.unread.delete(message.id);
      if (topic.replyTo === message.id) topic.replyTo = null;
      return redrawQuotes(topic, message.id);
    }
    message.summary = summary(message);
    if (message.replyTo) {
      message.quote = element("p", "quote");
      drawQuote(topic, message);
    }
    message.node = article(message);
    topic.messages.set(message.id, message);
    if (shown) {
      shown.replaceWith(message.node);
      return redrawQuotes(topic, message.id);
    }
    if (topic.id === current) $("messages").append(message.node);
    else if (!message.mine) topic.unread.add(message.id);
    if (!message.mine) stopTyping(topic);
  },
  typing({ topic: id }) {
    const topic = topics.get(id);
    if (!topic) return;
    stopTyping(topic);
    topic.typing = setTimeout(() => {
      stopTyping(topic);
      drawTopic(topic);
    }, 5000);
  },
  answer({ text, alert }) {
    if (text) toast(text, alert ? 12 : 5);
  },
};

function stopTyping(topic) {
  clearTimeout(topic.typing);
  topic.typing = null;
}

// A phone's keyboard, a strip or a growing draft must not cover the newest message. Keeping the distance
// from the end does that, and leaves someone who replies to an old message where they are.
let scrollerHeight = 0;
new ResizeObserver(() => {
  $("scroller").scrollTop += Math.max(0, scrollerHeight - $("scroller").clientHeight);
  scrollerHeight = $("scroller").clientHeight;
}).observe($("scroller"));

function receive(event) {
  const scroller = $("scroller");
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
  for (const change of JSON.parse(event.data)) apply[change.kind](change);
  topics.forEach(drawTopic);
  if (atEnd) scrollToEnd();
}

addTopic(null, "General");
const stream = new EventSource(`/events${location.search}`);
stream.addEventListener("changes", receive);
stream.addEventListener("snapshot", (event) => {
  // After a lost connection the snapshot replaces everything, since deletions may have been missed.
  const replyTo = topics.get(current)?.replyTo;
  topics.forEach(stopTyping);
  topics.clear();
  $("topics").replaceChildren();
  addTopic(null, "General");
  receive(event);
  // The words in the box outlive the connection, so they must stay a reply.
  if (topics.get(current)?.messages.has(replyTo)) topics.get(current).replyTo = replyTo;
  open(topics.has(current) ? current : null);
  $("offline").hidden = true;
});
stream.onerror = () => ($("offline").hidden = false);

// The composer

function setDraft(value) {
  $("text").value = value;
  measureDraft();
}

function measureDraft() {
  const box = $("text");
  const { length } = box.value.trim();
  $("length").textContent = `${length} / ${MAX_TEXT}`;
  $("length").classList.toggle("over", length > MAX_TEXT);
  $("send").disabled = length === 0 || length > MAX_TEXT;
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight + 2}px`;
}

function setReply(id) {
  topics.get(current).replyTo = id;
  drawReply();
  $("text").focus();
}

function drawReply() {
  const { messages, replyTo } = topics.get(current);
  const replied = messages.get(replyTo);
  $("replying").hidden = !replied;
  $("replying-sender").textContent = replied ? `Replying to ${replied.mine ? "yourself" : replied.sender}` : "";
  $("replying-text").textContent = replied?.summary ?? "";
}

function takeBack({ topic, text, replyTo }) {
  setDraft([text, $("text").value].filter(Boolean).join("\n"));
  if (topic === current && topics.get(current).messages.has(replyTo)) setReply(replyTo);
}

let sending = Promise.resolve();
$("composer").onsubmit = (event) => {
  event.preventDefault();
  if ($("send").disabled) return;
  const message = { topic: current, text: $("text").value, replyTo: topics.get(current).replyTo };
  setDraft("");
  setReply(null);
  scrollToEnd();
  // One at a time, so that messages keep their order. One that fails goes back into the box.
  sending = sending.then(async () => {
    if (!(await post("/say", message))) takeBack(message);
  });
};
$("replying-cancel").onclick = () => setReply(null);
$("text").oninput = measureDraft;
$("text").onkeydown = (event) => {
  // The key that ends an IME composition must do nothing else. Safari marks it only by key code 229.
  if (event.isComposing || event.keyCode === 229) return;
  if (event.key === "Escape") setReply(null);
  if (event.key !== "Enter" || event.shiftKey) return;
  event.preventDefault();
  $("composer").requestSubmit();
};

$("new-topic").onclick = () => $("topic-dialog").showModal();
$("topic-cancel").onclick = () => $("topic-dialog").close();
$("topic-form").onsubmit = async (event) => {
  event.preventDefault();
  const name = $("topic-name").value;
  $("topic-form").reset();
  $("topic-dialog").close();
  const topic = await post("/topics", { name });
  if (topics.has(topic?.id)) open(topic.id);
  else wanted = topic?.id;
  $("text").focus();
};
