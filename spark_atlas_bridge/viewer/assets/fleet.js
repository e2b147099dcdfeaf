// The jobs that the collector has heard from, with those that need attention first.

const FLEET_STATES = ["lost", "quiet", "running", "ended"];
const TROUBLES = ["losses", "refusals", "gaps"];
const FIRST_JOBS = 200;
const SECONDS_IN = { day: 86400, hour: 3600, minute: 60 };

const needsAttention = (job) => ["lost", "quiet"].includes(job.state) || TROUBLES.some((key) => job[key]);

function ago(at) {
  const seconds = (Date.now() - at) / 1000;
  const [unit, size] = Object.entries(SECONDS_IN).find(([, each]) => seconds >= each) ?? [];
  return unit ? `${counted(Math.floor(seconds / size), unit)} ago` : "just now";
}

async function drawFleet() {
  const own = view;
  let jobs;
  try {
    ({ items: jobs } = await signedIn(`api/v1/fleet?${new URLSearchParams(picked(view.address, ["cluster"]))}`));
  } catch (problem) {
    if (!(problem instanceof Problem)) throw problem;
    return tell(problem.message);
  }
  if (own !== view) return;
  jobs.sort((a, b) => needsAttention(b) - needsAttention(a) || FLEET_STATES.indexOf(a.state) - FLEET_STATES.indexOf(b.state));
  const groups = { "need attention": jobs.filter(needsAttention), ...Object.groupBy(jobs, (job) => job.state) };
  const [list, filters] = [el("div.sheet"), el("div.states")];

  // Choosing among the jobs changes the address, but asks nothing.
  const choose = (changes) => {
    writeAddress(Object.assign(view.address, changes), false);
    const { state, filter } = view.address;
    const words = (filter ?? "").toLowerCase().split(/\s+/);
    const among = Object.hasOwn(groups, state) ? groups[state] : jobs;
    fill(list, jobsTable(among.filter((job) => words.every((word) => `${job.job} ${job.cluster} ${job.jar}`.toLowerCase().includes(word)))));
    keepingFocus(filters, () => fill(filters, ["need attention", ...FLEET_STATES].map((name) => groups[name]?.length && el(
      `button.chip.${FLEET_STATES.includes(name) ? name : "refused"}`,
      { "data-id": name, "aria-pressed": state === name, onclick: () => choose({ state: state === name ? null : name }) },
      `${figure(groups[name].length)} ${groups[name].length === 1 ? name.replace("need", "needs") : name}`,
    ))), () => null);
  };
  const filter = el("input", {
    type: "search", value: view.address.filter ?? "", placeholder: "Filter by job, cluster or jar", "aria-label": "Filter the jobs",
    oninput: ({ target }) => choose({ filter: target.value }),
  });
  const heading = el("h2", null, `The fleet: ${counted(jobs.length, "job")}`, view.address.cluster && ` in ${view.address.cluster}`);
  const none = remark("No job has posted to this collector yet. Give one the setting ", el("code", null, "spark.atlas.collector"), ".");
  fill(byId("fleet"), el("header", null, heading, filters, jobs.length && filter), jobs.length ? list : none);
  choose({});
}

function jobsTable(jobs, most = FIRST_JOBS) {
  const trouble = (count) => el("td.number", null, count ? chip("refused", figure(count)) : el("span.muted", null, "0"));
  const line = (job) => el(
    "tr", null,
    el("th", { scope: "row" }, jobLink(job.job), job.refusal && remark(job.refusal)),
    el("td", null, job.cluster),
    el("td", null, chip(job.state, job.state)),
    el("td", null, timeOf(job.last_run), el("span.muted", null, ` · ${ago(job.last_run)}`)),
    el("td", null, job.jar || el("span.muted", null, "not known")),
    el("td.number", null, figure(job.runs)),
    [job.gaps, job.losses, job.refusals].map(trouble),
  );
  const headings = [
    ["Job", "Cluster", "State", "Last run", "Jar"].map((text) => el("th", { scope: "col" }, text)),
    ["Runs", "Gaps", "Losses", "Refusals"].map((text) => el("th.number", { scope: "col" }, text)),
  ];
  const onclick = ({ currentTarget: { parentElement } }) => {
    fill(parentElement, jobsTable(jobs, Infinity));
    parentElement.querySelectorAll("a")[most].focus();
  };
  return [
    el("table", null, el("thead", null, el("tr", null, headings)), el("tbody", null, jobs.slice(0, most).map(line))),
    jobs.length > most && el("button.more", { onclick }, `${figure(jobs.length - most)} more…`),
    !jobs.length && remark("No job fits that."),
  ];
}
