// The source of a page that a collector serves: it asks for what each view needs.

class SignedOut extends Problem {}

async function request(path, options) {
  let [reply, answer] = [];
  try {
    reply = await fetch(path, { ...options, headers: { "Content-Type": "application/json", ...options?.headers } });
    answer = reply.status === 204 ? {} : await reply.json();
  } catch {
    const how = reply ? `answered with status ${reply.status}` : "did not answer";
    throw new Problem(`The collector ${how}. Try again in a moment.`);
  }
  if (reply.ok) return answer;
  throw new ([401, 403].includes(reply.status) ? SignedOut : Problem)(answer.error);
}

/** A session may end at any request. The address stays, so signing in leads back to the view. */
const signedIn = (path, options) => request(path, options).catch((problem) => {
  if (problem instanceof SignedOut) askToSignIn();
  throw problem;
});

const asking = (question, keys) => (given, scope) => {
  const body = JSON.stringify({ ...scope, ...Object.fromEntries(keys.map((key) => [key, given[key] ?? ""])) });
  return signedIn(`page/${question}`, { method: "POST", body });
};

const NODE = ["table", "column", "field"];

const source = {
  isLive: true,
  has: () => true,
  overview: asking("overview", []),
  graph: async (given, scope) => graphOf(await asking("graph", ["tables"])(given, scope)),
  search: asking("search", ["text", "limit"]),
  find: asking("find", ["name"]),
  trace: asking("trace", NODE),
  job: asking("job", ["job"]),
  history: asking("history", NODE),
  readers: asking("readers", NODE),
  exposure: asking("exposure", NODE),

  start() {
    byId("sign-in").addEventListener("submit", (event) => {
      event.preventDefault();
      whileBusy(signIn());
    });
    byId("sign-out").addEventListener("click", signOut);
    byId("to-fleet").addEventListener("click", () => {
      go({ ...view.address, view: view.address.view === "fleet" ? null : "fleet", state: null, filter: null }, { frame: "all" });
    });
    for (const [id, key] of [["as-of", "asOf"], ["cluster", "cluster"]]) {
      byId(id).addEventListener("change", ({ target }) => rescope({ [key]: target.value.trim() }));
    }
  },

  /** Brings the controls that only a served page has in line with the view. */
  shown({ address, overview }) {
    const isFleet = address.view === "fleet";
    byId("as-of").value = address.asOf ?? "";
    fill(byId("cluster"), el("option", { value: "" }, "All clusters"), overview.clusters.map((name) => el("option", { value: name }, name)));
    byId("cluster").value = address.cluster ?? "";
    byId("cluster").hidden = overview.clusters.length < 2;
    byId("sign-out").hidden = !overview.needsToken;
    byId("to-fleet").textContent = isFleet ? "Lineage" : "Fleet";
    byId("fleet").hidden = !isFleet;
    document.body.classList.toggle("at-fleet", isFleet);
    return isFleet && drawFleet();
  },
};

const rescope = (changes) => go({ ...picked(view.address, [...SUBJECT, "tab", "asOf", "cluster"]), ...changes }, { frame: "all" });

function askToSignIn() {
  document.body.classList.add("signed-out");
  byId("sign-in").hidden = false;
  byId("token").focus();
}

/** The token is sent once, for a cookie that no script can read. The page does not keep it. */
async function signIn() {
  const token = byId("token").value.trim();
  byId("token").value = "";
  try {
    if (!/^[!-~]+$/.test(token)) throw new Problem("A token has only letters, digits and punctuation. Paste it again.");
    await request("api/v1/session", { method: "POST", headers: { Authorization: `Bearer ${token}` } });
  } catch (problem) {
    byId("refusal").textContent = problem.message;
    return;
  }
  byId("refusal").textContent = "";
  byId("sign-in").hidden = true;
  document.body.classList.remove("signed-out");
  await openAddress();
}

async function signOut() {
  try {
    await request("api/v1/session", { method: "DELETE" });
    location.reload(); // so that nothing stays on the screen, or in memory
  } catch (problem) {
    tell(problem.message);
  }
}
