// What the owner writes: messages, files and new topics.

const MAX_TEXT = 4096;
const MAX_CAPTION = 1024;
const MAX_PHOTO_BYTES = 10 * 1024 * 1024;

function setDraft(value) {
  $("text").value = value;
  drawDraft();
}

function drawDraft() {
  const box = $("text");
  const { length } = box.value.trim();
  const { file } = topics.get(current);
  const limit = file ? MAX_CAPTION : MAX_TEXT;
  $("attached").hidden = !file;
  $("attached-name").textContent = file?.name ?? "";
  $("length").textContent = `${length} / ${limit}`;
  $("length").classList.toggle("over", length > limit);
  $("send").disabled = (length === 0 && !file) || length > limit;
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

function setFile(file) {
  topics.get(current).file = file;
  drawDraft();
  $("text").focus();
}

function deliver(message, file) {
  if (!file) return post("/say", message);
  const asPhoto = /^image\/(png|jpeg|webp)$/.test(file.type) && file.size <= MAX_PHOTO_BYTES;
  const form = new FormData();
  form.set("message", JSON.stringify({ ...message, name: file.name, asPhoto }));
  form.set("file", file, "file");
  return post("/attach", form);
}

function takeBack({ topic, text, replyTo }, file) {
  if (topics.has(topic)) topics.get(topic).file ??= file;
  setDraft([text, $("text").value].filter(Boolean).join("\n"));
  if (topic === current && topics.get(current).messages.has(replyTo)) setReply(replyTo);
}

let sending = Promise.resolve();
$("composer").onsubmit = (event) => {
  event.preventDefault();
  if ($("send").disabled) return;
  const { replyTo, file } = topics.get(current);
  const message = { topic: current, text: $("text").value, replyTo };
  setFile(null);
  setDraft("");
  setReply(null);
  scrollToEnd();
  // One at a time, so that messages keep their order. One that fails goes back into the box.
  sending = sending.then(async () => {
    if (!(await deliver(message, file))) takeBack(message, file);
  });
};
$("replying-cancel").onclick = () => setReply(null);
$("attach").onclick = () => $("picker").click();
$("attached-cancel").onclick = () => setFile(null);
$("picker").onchange = () => {
  setFile($("picker").files[0]);
  $("picker").value = ""; // Or picking the same file again would be no change.
};
$("text").oninput = drawDraft;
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
  if (topics.has(topic?.id)) enter(topic.id);
  else wanted = topic?.id;
  $("text").focus();
};
