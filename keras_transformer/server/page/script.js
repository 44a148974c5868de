// Whatever a user or the server wrote enters the page as a text node, and never as markup.

const TYPING_PAUSE = 400; // In milliseconds.
const DOUBTS = {
  doubtful: "It failed a check, and may be wrong.",
  unfinished: "It was cut short.",
  unmet: "A term or a placeholder found no place in it.",
  bad_glossary: "Too many terms apply to it.",
};

const $ = (id) => document.getElementById(id);
let languages = [];
let typing, textRequest, fileRequest;

function element(name, text, properties = {}) {
  return Object.assign(document.createElement(name), { textContent: text }, properties);
}

async function ask(path, options = {}) {
  const response = await fetch(path, options);
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

function messageOf(error) {
  return error.status ? error.message : "The server cannot be reached.";
}

function nameOf(code) {
  return languages.find((language) => language.code === code)?.name ?? code;
}

function targetsFrom(source) {
  const from = languages.filter((language) => source === "auto" || language.code === source);
  return languages.filter(({ code }) => from.some(({ targets }) => targets.includes(code)));
}

function offer(select, choices) {
  const chosen = select.value;
  select.replaceChildren(...choices.map(({ code, name }) => new Option(name, code)));
  if (choices.some(({ code }) => code === chosen)) select.value = chosen;
}

function offerTargets() {
  offer($("target"), targetsFrom($("source").value));
  $("swap").hidden = !targetsFrom($("target").value).some(({ code }) => code === $("source").value);
}

function commonFields() {
  const terms = [...$("terms").children]
    .map((term) => [...term.querySelectorAll("input")].map((input) => input.value.trim()))
    .filter((sides) => sides.every(Boolean));
  return {
    source: $("source").value,
    target: $("target").value,
    glossary: terms.map((sides) => sides.join("\t")).join("\n"),
    api_key: $("key").value,
  };
}

// Each paragraph is a text of its own, so that a doubt marks no more than it must.
async function translateText() {
  clearTimeout(typing);
  textRequest?.abort();
  const { signal } = (textRequest = new AbortController());
  const parts = $("text").value.split(/(\n\s*\n)/);
  let answer = null;
  let problem = "";
  if ($("text").value.trim()) {
    $("translation").ariaBusy = "true";
    const body = JSON.stringify({ ...commonFields(), q: parts, join_lines: true });
    try {
      const headers = { "Content-Type": "application/json" };
      answer = await ask("translate", { method: "POST", headers, body, signal });
    } catch (error) {
      if (signal.aborted) return;
      problem = messageOf(error);
    }
  }
  $("problem").textContent = problem;
  show(answer, parts.findIndex((part) => part.trim()));
}

function show(answer, first) {
  const { translatedText = [], status = [], detectedLanguage } = answer ?? {};
  const marked = translatedText.map((text, n) =>
    status[n] === "ok" ? text : element("mark", text, { title: DOUBTS[status[n]] }));
  const doubt = status.find((each) => each !== "ok");
  Object.assign($("translation"), { ariaBusy: "false", lang: $("target").value });
  $("translation").replaceChildren(...marked);
  $("verdict").textContent = doubt ? `Check the marked text. ${DOUBTS[doubt]}` : "";
  $("verdict").classList.toggle("doubtful", Boolean(doubt));
  $("detected").textContent = detectedLanguage
    ? `Read as ${nameOf(detectedLanguage[first].language)}` : "";
  $("copy").disabled = !answer;
}

function translateSoon() {
  clearTimeout(typing);
  typing = setTimeout(translateText, TYPING_PAUSE);
}

async function translateFile(file) {
  fileRequest?.abort();
  const { signal } = (fileRequest = new AbortController());
  const body = new FormData();
  for (const [name, value] of Object.entries({ ...commonFields(), file })) body.append(name, value);
  $("file-result").textContent = `Translating ${file.name}…`;
  $("file-review").replaceChildren();
  try {
    showFile(file, await ask("translate_file", { method: "POST", body, signal }));
  } catch (error) {
    if (!signal.aborted) $("file-result").textContent = messageOf(error);
  }
}

function showFile(file, { translatedFileUrl, translated, doubtful, left, entries }) {
  const href = `download_file/${translatedFileUrl.split("/").pop()}`;
  $("file-result").replaceChildren(
    element("a", `Download ${file.name}`, { href, download: file.name }),
    ` (${translated} translated, ${doubtful} doubtful, ${left} left as they were)`);
  $("file-review").replaceChildren(...entries.map(({ line, key, reason }) =>
    element("li", `Line ${line}${key ? ` (${key})` : ""}: ${reason}.`)));
}

function addTerm() {
  const term = $("term").content.firstElementChild.cloneNode(true);
  term.querySelector("button").onclick = () => {
    term.remove();
    $("add-term").focus();
    translateText();
  };
  $("terms").append(term);
  term.querySelector("input").focus();
}

function swap() {
  const [source, target] = [$("target").value, $("source").value];
  $("source").value = source;
  offerTargets();
  $("target").value = target;
  $("text").value = $("translation").textContent || $("text").value;
  changeLanguages();
}

function changeLanguages() {
  offerTargets();
  translateText();
}

function listen() {
  $("text").oninput = $("terms").oninput = $("key").oninput = translateSoon;
  $("source").onchange = $("target").onchange = changeLanguages;
  $("swap").onclick = swap;
  $("add-term").onclick = addTerm;
  $("copy").onclick = () => {
    getSelection().selectAllChildren($("translation"));
    document.execCommand("copy"); // The newer way is closed to pages that are not on HTTPS.
  };
  $("choose").onclick = () => $("file").click();
  $("file").onchange = () => {
    if ($("file").files.length) translateFile($("file").files[0]);
    $("file").value = "";
  };
  document.ondragover = document.ondragleave = document.ondrop = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", event.type === "dragover");
    if (event.type === "drop") translateFile(event.dataTransfer.files[0]);
  };
}

async function start() {
  let settings;
  try {
    [languages, settings] = await Promise.all([ask("languages"), ask("frontend/settings")]);
  } catch (error) {
    $("problem").textContent = messageOf(error);
    setTimeout(start, 2000);
    return;
  }
  const sources = languages.filter(({ targets }) => targets.length);
  offer($("source"), [{ code: "auto", name: "Detect the language" }, ...sources]);
  $("key-field").hidden = !settings.keyRequired;
  $("file").accept = settings.supportedFilesFormat.join(",");
  $("formats").textContent = settings.supportedFilesFormat.join(" ");
  listen();
  changeLanguages();
}

start();
