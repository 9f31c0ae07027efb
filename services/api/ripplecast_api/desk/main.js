// Shows the view that the address names. A view is a function of its parameters, and of a signal that ends it.

import { accuracyView } from "./accuracy.js";
import { showUnread, watchAlerts } from "./alert-feed.js";
import { alertsView } from "./alerts.js";
import { cascadeView } from "./cascade.js";
import { byId } from "./dom.js";
import { watchStatus } from "./status.js";
import { trendingView } from "./trending.js";
import { usersView } from "./users.js";

const VIEWS = {
  "#/": ["Trending", trendingView],
  "#/cascade": ["Cascade", cascadeView],
  "#/alerts": ["Alerts", alertsView],
  "#/users": ["Users", usersView],
  "#/accuracy": ["Accuracy", accuracyView],
};
const main = document.querySelector("main");
const focusTitle = () => main.querySelector("h1").focus({ preventScroll: true });
let showing;

function show() {
  const [named, query] = location.hash.split(/\?(.*)/s);
  const path = named in VIEWS ? named : "#/";
  const [title, view] = VIEWS[path];
  showing?.abort();
  showing = new AbortController();
  document.title = `${title} · Ripplecast`;
  showUnread();
  main.replaceChildren(...view(new URLSearchParams(query), showing.signal));
  for (const link of document.querySelectorAll(".masthead nav a"))
    link.ariaCurrent = link.hash === path ? "page" : null;
}

addEventListener("hashchange", () => {
  show();
  scrollTo(0, 0);
  focusTitle();
});

addEventListener("keydown", (event) => {
  const search = main.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, select") || event.ctrlKey || event.metaKey)
    return;
  event.preventDefault();
  search.focus();
});

byId("skip").onclick = focusTitle;
watchStatus(new AbortController().signal);
watchAlerts();
show();
