// Highlights WGSL in JupyterLab: cells that begin with %%wgsl or %%exercise, and .wgsl files.
// It also lets a saved widget reopen as a picture.
//
// This file is served as it stands, with no build step. It borrows CodeMirror from the page, and
// ends with the two functions, init and get, that JupyterLab calls on a prebuilt extension.
(() => {
  const MAGIC = /^\s*%%(wgsl|exercise)\b/i;

  // Each pattern is tried in turn at the cursor. The names are CodeMirror's highlighting tags.
  const TOKENS = [
    [/^%%.*/, "meta"],
    [/^\/\/.*/, "comment"],
    [/^(\{\{.*?\}\}|\{%.*?%\}|#.*)/, "string"], // The template's holes and statements.
    [/^@\w+/, "meta"],
    [/^(0x[\da-f]+|(\d+\.?\d*|\.\d+)(e[+-]?\d+)?)[iufh]?/i, "number"],
    [/^(true|false)\b/, "bool"],
    [/^(alias|const|const_assert|enable|fn|let|override|requires|struct|var)\b/, "keyword"],
    [/^(break|case|continue|continuing|default|else|for|if|loop|return|switch|while)\b/, "keyword"],
    [/^(function|private|read|read_write|storage|uniform|workgroup)\b/, "keyword"],
    [/^(array|atomic|bool|f16|[fiu]32|ptr|vec[234][fhiu]?|mat[234]x[234][fh]?)\b/, "number"],
    [/^[\p{L}_][\p{L}\d_]*(?=\()/u, "propertyName"],
    [/^[\p{L}_][\p{L}\d_]*/u, "variableName"],
    [/^[-+*/%&|^!=<>~]/, "operator"],
  ];

  const parser = {
    name: "wgsl",
    languageData: { commentTokens: { line: "//" }, indentOnInput: /^\s*\}$/ },
    startState: () => ({ comments: 0, braces: 0 }), // How deeply each is nested.
    token(stream, open) {
      if (stream.match("/*")) open.comments++;
      else if (open.comments && stream.match("*/")) open.comments--;
      else if (open.comments) stream.next();
      else return codeToken(stream, open);
      return "comment";
    },
    indent: (open, text, { unit }) => Math.max(0, open.braces - /^\s*\}/.test(text)) * unit,
  };

  function codeToken(stream, open) {
    const token = TOKENS.find(([pattern]) => stream.match(pattern));
    if (token) return token[1];
    open.braces += { "{": 1, "}": -1 }[stream.next()] ?? 0;
    return null;
  }

  async function makePlugin(borrow) {
    const jupyter = await borrow("@jupyterlab/codemirror");
    const { Compartment, EditorState, Prec } = await borrow("@codemirror/state");
    const { LanguageSupport, StreamLanguage } = await borrow("@codemirror/language");
    const wgsl = new LanguageSupport(StreamLanguage.define(parser));
    const overPython = Prec.highest(wgsl);
    const nothing = [];
    const languageFor = (text) => (MAGIC.test(text) ? overPython : nothing);

    // Switches an editor's language whenever an edit adds or removes the magic.
    function followMagic(text) {
      const slot = new Compartment();
      const onEdit = EditorState.transactionExtender.of((edit) => {
        const language = languageFor(edit.newDoc.sliceString(0, 200));
        if (language === slot.get(edit.startState)) return null;
        return { effects: slot.reconfigure(language) };
      });
      return [slot.of(languageFor(text)), onEdit];
    }

    return {
      id: "gpulab-wgsl:highlighting",
      autoStart: true,
      requires: [jupyter.IEditorLanguageRegistry, jupyter.IEditorExtensionRegistry],
      activate(app, languages, extensions) {
        const files = { mime: "text/wgsl", extensions: ["wgsl"] };
        languages.addLanguage({ name: "wgsl", support: wgsl, ...files });
        extensions.addExtension({
          name: "gpulab-wgsl:magic",
          factory: ({ model }) =>
            jupyter.EditorExtensionRegistry.createImmutableExtension(
              followMagic(model.sharedModel.getSource()),
            ),
        });
      },
    };
  }

  // Shows the HTML that a widget was saved with. Only trusted outputs reach a widget's renderer.
  function showSaved(node, output) {
    const picture = document.createElement("div");
    picture.className = "jp-RenderedHTMLCommon";
    picture.style.padding = 0;
    picture.innerHTML = output.data["text/html"] ?? "";
    // Other widgets, and those saved by an earlier gpulab, have no such line of their own.
    if (!picture.querySelector(".gpulab-saved")) {
      picture.prepend("A saved widget. To bring it to life, run the cells down to this one.");
    }
    node.replaceChildren(picture);
  }

  // Keeps the output's HTML equal to the widget's `still` trait. See gpulab/display/still.py.
  function followStill(renderer, output, model) {
    const copy = () => {
      if (model.get("still") === output.data["text/html"]) return;
      output.setData({ data: { ...output.data, "text/html": model.get("still") } });
    };
    // Sliders do nothing once their kernel has restarted, but what anywidget draws still works.
    const retire = () => {
      if (model.comm_live || model.has("_esm") || !renderer.widgets.length) return;
      renderer.widgets[0].parent = null;
      showSaved(renderer.node, output);
    };
    model.on({ "change:still": copy, comm_live_update: retire }, renderer);
    renderer.disposed.connect(() => model.off(null, null, renderer));
    copy();
  }

  // ipywidgets shows an error for a widget whose kernel has gone, and offers no hook to change that.
  async function keepPictures(borrow) {
    const { prototype } = (await borrow("@jupyter-widgets/jupyterlab-manager")).WidgetRenderer;
    const renderLive = prototype.renderModel;
    prototype.renderModel = async function (output) {
      const id = output.data[this.mimeType].model_id;
      if (this.followedId === id) return; // Only the HTML has changed.
      const managing = this._manager.promise;
      const rendering = renderLive.call(this, output);
      // Looking for a model takes seconds, and cannot start until there is a kernel.
      if (!(await Promise.race([managing, null]))?.has_model(id)) showSaved(this.node, output);
      await rendering;
      const manager = await managing;
      if (!manager.has_model(id)) return showSaved(this.node, output);
      const model = await manager.get_model(id);
      if (!this.widgets.length || !model.get("still")) return;
      this.followedId = id;
      followStill(this, output, model);
    };
  }

  let shared; // The page's modules, by name and then by version.
  const borrow = async (name) => (await Object.values(shared[name])[0].get())();

  (window._JUPYTERLAB ??= {})["gpulab-wgsl"] = {
    init(modules) {
      shared = modules;
    },
    async get() {
      await keepPictures(borrow).catch(console.warn); // The page may have no ipywidgets.
      const plugin = await makePlugin(borrow);
      return () => ({ __esModule: true, default: plugin });
    },
  };
})();
