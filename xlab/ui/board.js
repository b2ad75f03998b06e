// Draws what the kernel sends and reports what the user does. Every number is made in Python.

const INK = /#010101/g;
const CHUNK = 2 ** 21; // a websocket message over 10 MiB drops the connection
const HEARTBEAT_MS = 2500;
const BLINK_MS = 200;
const AT_ONCE = { mode: "immediate", transition: { duration: 0 }, frame: { duration: 0, redraw: false } };

function add(parent, tag, className = "", text = "") {
  const node = Object.assign(document.createElement(tag), { className, textContent: text });
  return parent.appendChild(node);
}

function button(parent, text, onclick, title = "") {
  return Object.assign(add(parent, "button", "", text), { onclick, title });
}

function save(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function render({ model, el }) {
  const send = (kind, more = {}, buffers = []) => {
    try {
      model.send({ kind, ...more }, undefined, buffers);
    } catch {
      // The kernel is gone, which the heartbeat reports.
    }
  };
  el.classList.add("xlab-board");
  const [bar, dead, notice, dialog, grid] = ["bar", "dead", "notice", "dialog", "grid"].map(
    (name) => add(el, "div", `xlab-${name}`),
  );
  const root = () => el.closest(".xlab-page") ?? el;
  const cards = new Map();
  let [version, missed, projected, drawing] = [0, 0, null, false];

  // Plotly measures its box, which is slow just after the page has changed: so the text goes last.
  async function draw(card) {
    const { color, fontSize } = getComputedStyle(el);
    const figure = JSON.parse(card.json.replace(INK, color));
    card.node.classList.toggle("xlab-tabular", !figure.data.length);
    const outline = figure.outline && JSON.stringify([figure.outline, card.size, color, fontSize]);
    await card.moving;
    if (outline && outline === card.outline) movePoints(card, figure);
    else if (figure.data.length) await drawPlot(card, figure, parseFloat(fontSize));
    card.outline = figure.data.length ? outline : null;
    if (card.note.textContent !== figure.note) card.note.textContent = figure.note;
    card.table.replaceChildren();
    figure.table?.forEach((row, i) => {
      const line = add(card.table, "tr");
      row.forEach((cell) => add(line, i ? "td" : "th", "", cell));
    });
  }

  // The points move at once; the promise only says when plotly is ready for more.
  function movePoints(card, { data }) {
    card.moving = globalThis.xlabPlotly.animate(card.plot, { data }, AT_ONCE).catch(() => {});
    for (const label of card.plot.querySelectorAll(".legendtext")) {
      const digits = data[label.__data__[0].trace.index].name.match(/\d/g);
      label.textContent = label.textContent.replace(/\d/g, () => digits.shift());
    }
  }

  async function drawPlot(card, figure, size) {
    for (const axis of ["xaxis", "yaxis"]) figure.layout.template.layout[axis].title = { font: { size } };
    const fresh = !card.plot.data;
    Object.assign(figure.layout, card.size ?? {}, { font: { size }, uirevision: 1 });
    await globalThis.xlabPlotly.react(card.plot, figure);
    if (fresh && card.clicks) {
      card.plot.on("plotly_click", ({ points: [{ x, y }] }) => send("click", { key: card.key, x, y }));
    }
  }

  // One card at a time, the main one first, so that it is on screen before the others start.
  async function paint() {
    if (drawing || !globalThis.xlabLibrary) return;
    drawing = true;
    await globalThis.xlabLibrary;
    globalThis.xlabPlotly ??= globalThis.Plotly;
    for (let card; (card = [...cards.values()].find((card) => card.dirty && card.json)); ) {
      const { at, final } = card;
      card.dirty = false;
      await draw(card).catch((error) => (card.note.textContent = `Cannot draw this: ${error}`));
      Object.assign(card.node.dataset, { version: at, final });
      flag();
      if (!card.node.previousSibling) await new Promise((resolve) => setTimeout(resolve));
    }
    drawing = false;
  }

  function flag() {
    for (const card of cards.values()) {
      const { classList, dataset } = card.node;
      if (classList.toggle("xlab-stale", Number(dataset.version) !== version)) {
        card.fading ||= setTimeout(() => classList.add("xlab-faded"), BLINK_MS);
      } else {
        card.fading = clearTimeout(card.fading);
        classList.remove("xlab-faded");
      }
    }
  }

  function repaint() {
    cards.forEach((card) => (card.dirty = true));
    paint();
  }

  const sizes = new ResizeObserver((entries) => {
    for (const { target, contentRect } of entries) {
      const card = [...cards.values()].find((card) => card.plot === target);
      if (!card || !contentRect.width) continue;
      card.size = { width: contentRect.width, height: contentRect.height };
      card.dirty = true;
    }
    paint();
  });
  const themes = new MutationObserver(repaint);
  themes.observe(document.body, { attributeFilter: ["data-jp-theme-name"] });

  function project(key) {
    projected = key;
    root().classList.toggle("xlab-projector", Boolean(key));
    if (key) root().requestFullscreen?.().catch(() => {});
    else if (document.fullscreenElement) document.exitFullscreen();
    send("project", { key });
  }
  const leaveProjector = () => projected && !document.fullscreenElement && project(null);
  const goodbye = () => send("bye");
  document.addEventListener("fullscreenchange", leaveProjector);
  addEventListener("pagehide", goodbye);

  function show(text, caption) {
    dialog.replaceChildren();
    add(dialog, "span", "", caption);
    button(dialog, "Close", () => dialog.replaceChildren());
    const rows = Math.max(3, text.split("\n").length);
    Object.assign(add(dialog, "textarea"), { value: text, rows, readOnly: true }).select();
  }

  async function upload(name, file, limit) {
    if (file.size > limit) {
      notice.textContent = `${file.name} is larger than ${limit / 2 ** 20} MiB, the most that a page takes. The xlab command takes larger files.`;
      return;
    }
    for (let start = 0; start === 0 || start < file.size; start += CHUNK) {
      const part = await file.slice(start, start + CHUNK).arrayBuffer();
      send("upload", { name, file: file.name, start, last: start + CHUNK >= file.size }, [part]);
    }
  }

  function addCard({ key, title, clicks }) {
    const node = add(grid, "section", "xlab-card xlab-stale xlab-faded");
    node.dataset.key = node.style.gridArea = key;
    const head = add(node, "header");
    add(head, "b", "", title).title = title;
    const tools = add(head, "span", "xlab-tools");
    const plot = add(node, "div", "xlab-plot");
    const table = add(add(node, "div", "xlab-table"), "table");
    const card = { key, node, plot, table, clicks, note: add(node, "footer") };
    for (const format of ["png", "svg"]) {
      const picture = () => {
        const paper = getComputedStyle(root()).backgroundColor;
        const layout = { ...plot.layout, paper_bgcolor: paper };
        const options = { format, filename: key, scale: format === "png" ? 2 : 1, ...card.size };
        globalThis.xlabPlotly.downloadImage({ data: plot.data, layout }, options);
      };
      button(tools, format.toUpperCase(), picture).className = "xlab-picture";
    }
    button(tools, "CSV", () => send("csv", { key }));
    button(tools, "Code", () => send("code", { key }), "Show the code");
    button(tools, "⤢", () => project(projected ? null : key), "Project this plot");
    cards.set(key, card);
    sizes.observe(plot);
  }

  const handlers = {
    library(_, [code]) {
      const blob = new Blob([code], { type: "text/javascript" });
      globalThis.xlabLibrary ??= import(URL.createObjectURL(blob));
      paint();
    },
    layout({ views, view, panels, areas, uploads, limit }) {
      bar.replaceChildren();
      for (const [key, title] of projected ? [] : views) {
        button(bar, title, () => send("view", { key })).className = `xlab-tab ${key === view}`;
      }
      add(bar, "span", "xlab-gap");
      for (const name of uploads) {
        const input = Object.assign(add(bar, "input"), { type: "file", hidden: true, name });
        input.onchange = () => upload(name, input.files[0], limit).then(() => (input.value = ""));
        button(bar, name, () => input.click()).className = "xlab-primary";
      }
      button(bar, "Copy link", () => send("link"));
      button(bar, projected ? "Leave projector" : "Projector", () =>
        project(projected ? null : panels[0].key),
      );
      sizes.disconnect();
      cards.forEach((card) => globalThis.xlabPlotly?.purge(card.plot));
      cards.clear();
      grid.replaceChildren();
      grid.style.gridTemplateAreas = areas;
      panels.forEach(addCard);
    },
    version(message) {
      version = message.version;
      flag();
    },
    figure({ key, json, version: at, final }) {
      const card = cards.get(key);
      if (!card) return;
      Object.assign(card, { at, final, dirty: card.dirty || json !== card.json, json });
      if (!card.dirty && !drawing) Object.assign(card.node.dataset, { version: at, final });
      else card.dirty = true;
      flag();
      paint();
    },
    notice: ({ text }) => (notice.textContent = text),
    download: ({ name }, [content]) => save(name, content),
    code: ({ text }) => show(text, "These lines give this plot's numbers."),
    link({ query }) {
      const link = `${location.origin}${location.pathname}?${query}`;
      show(link, "This link opens the page with every setting as it is now.");
      navigator.clipboard?.writeText(link).catch(() => {}); // closed to pages on plain HTTP
    },
  };
  const receive = (message, buffers) => {
    [missed, dead.textContent] = [0, ""];
    handlers[message.kind]?.(message, buffers);
  };
  model.on("msg:custom", receive);

  const heartbeat = setInterval(() => {
    if (++missed > 4) {
      dead.textContent =
        "The kernel has stopped or is busy, so these plots no longer follow the controls. " +
        "If this message stays, reload the page.";
    }
    send("ping");
  }, HEARTBEAT_MS);
  send("hello", { query: location.search, library: !globalThis.xlabLibrary });

  return () => {
    goodbye();
    clearInterval(heartbeat);
    [sizes, themes].forEach((observer) => observer.disconnect());
    document.removeEventListener("fullscreenchange", leaveProjector);
    removeEventListener("pagehide", goodbye);
    model.off("msg:custom", receive);
  };
}

export default { render };
