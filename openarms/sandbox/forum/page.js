// The page shows what the event stream says, and nothing else.

const KINDS = { voice: "Voice message", audio: "Audio", video: "Video", sticker: "Sticker" };
const $ = (id) => document.getElementById(id);
const clock = new Intl.DateTimeFormat([], { hour: "numeric", minute: "2-digit" });
const phone = matchMedia("(max-width: 700px)");
const bytes = new Intl.NumberFormat("en");

const topics = new Map(); // By id; General is null.
let current = null;
let wanted; // A topic just made here, to be opened when it arrives.
let toastTimer;

function toast(text, seconds = 5) {
  $("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => $("toast").replaceChildren(), seconds * 1000);
}

async function post(path, fields) {
  const body = fields instanceof FormData ? fields : JSON.stringify(fields);
  try {
    const response = await fetch(path + location.search, { method: "POST", body });
    if (response.ok) return await response.json();
    toast(`Not done: ${await response.text()}`);
  } catch {
    toast("Not done: the forum does not answer.");
  }
  return null;
}

// Messages

function inlineButton(message, { text, url, callback_data: data }) {
  if (url) return link(url, text);
  const button = element("button", "", text);
  button.onclick = () => post("/tap", { message: message.id, data });
  return button;
}

function fileLink({ id, file: { name, size, kind } }) {
  const anchor = Object.assign(element("a", "", name), { href: `/documents/${id}${location.search}`, download: name });
  const about = [KINDS[kind], `${bytes.format(size)} ${size === 1 ? "byte" : "bytes"}`];
  return element("p", "file", anchor, about.filter(Boolean).join(" · "));
}

// Its size is given beforehand, so that the messages do not jump when it has loaded.
function photoLink({ id, photo: { version, width, height } }) {
  const address = `/photos/${id}/${version}${location.search}`;
  const image = Object.assign(element("img"), { src: address, alt: "Photo", width, height });
  return Object.assign(element("a", "photo", image), { href: address, target: "_blank" });
}

// One line that stands for a message.
function summary({ text, entities, file }) {
  if (!text) return file ? (KINDS[file.kind] ?? file.name) : "Photo";
  return [...withoutSpoilers(text, entities).replace(/\s+/g, " ")].slice(0, 200).join("");
}

function drawQuote(topic, { quote, quoted, replyTo }) {
  const replied = topic.messages.get(replyTo);
  if (!replied) return quote.replaceChildren(element("span", "", "Deleted message"));
  quote.replaceChildren(element("strong", "", replied.sender), element("span", "", quoted ?? replied.summary));
}

function reaction(emoji) {
  const node = element("span", "reaction", emoji);
  node.setAttribute("role", "img");
  node.setAttribute("aria-label", `Reaction ${emoji}`);
  return node;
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
  if (message.forwardedFrom) bubble.append(element("p", "sender", `Forwarded from ${message.forwardedFrom}`));
  if (message.quote) bubble.append(message.quote);
  if (message.file) bubble.append(fileLink(message));
  if (message.photo) bubble.append(photoLink(message));
  const notes = ["pinned", "edited", "silent"].filter((note) => message[note]);
  const meta = element("p", "meta", [...notes, clock.format(message.date * 1000)].join(" · "), replyButton(message));
  if (message.reaction) meta.prepend(reaction(message.reaction));
  const body = formatted(message.text, message.entities);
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
  button.onclick = () => enter(id);
  $("topics").append(element("li", "", button));
  topics.set(id, { id, name, button, parts, messages: new Map(), unread: new Set(), draft: "", replyTo: null, file: null });
}

function drawTopic({ id, name, closed, typing, button, parts, messages, unread }) {
  const isOpen = id === current;
  const size = `${messages.size} ${messages.size === 1 ? "message" : "messages"}`;
  parts.icon.textContent = id === null ? "#" : [...name][0].toUpperCase();
  parts.name.textContent = name;
  parts.preview.textContent = typing ? "typing…" : ([...messages.values()].at(-1)?.summary ?? "");
  parts.preview.classList.toggle("typing", Boolean(typing));
  parts.count.textContent = messages.size;
  button.classList.toggle("unread", unread.size > 0);
  button.setAttribute("aria-label", `${name}, ${size}${unread.size ? ", unread" : ""}`);
  button.ariaCurrent = isOpen ? "page" : null;
  if (!isOpen) return;
  $("title").textContent = name;
  $("activity").textContent = typing ? "typing…" : size + (closed ? " · closed" : "");
  $("activity").classList.toggle("typing", Boolean(typing));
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
  if (isInView(id)) topic.unread.clear();
  $("messages").replaceChildren(...[...topic.messages.values()].map((message) => message.node));
  setDraft(topic.draft);
  topics.forEach(drawTopic);
  scrollToEnd();
}

// A phone shows the list or one topic. The history holds which, so that its back gesture works.
function enter(id) {
  if (phone.matches && !history.state?.inTopic) history.pushState({ inTopic: true }, "");
  drawView(id);
}

function drawView(id = current) {
  document.body.classList.toggle("in-topic", Boolean(history.state?.inTopic));
  open(id);
}

function isInView(id) {
  return id === current && (!phone.matches || document.body.classList.contains("in-topic"));
}

history.replaceState(null, "");
onpopstate = phone.onchange = () => drawView();
$("back").onclick = () => history.back();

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
      enter(id);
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
    if (!message.mine && !isInView(topic.id)) topic.unread.add(message.id);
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
  const { replyTo, file } = topics.get(current) ?? {};
  topics.forEach(stopTyping);
  topics.clear();
  $("topics").replaceChildren();
  addTopic(null, "General");
  receive(event);
  // The words in the box outlive the connection, so they must stay a reply, or a caption.
  if (topics.get(current)?.messages.has(replyTo)) topics.get(current).replyTo = replyTo;
  if (topics.has(current)) topics.get(current).file = file;
  open(topics.has(current) ? current : null);
  $("offline").hidden = true;
});
stream.onerror = () => ($("offline").hidden = false);
