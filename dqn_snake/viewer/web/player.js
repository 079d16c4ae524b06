// The player: which game and move are shown, how time passes, and what the controls do.

import { Curve } from "./curve.js";
import { unpack } from "./game.js";
import { scrub } from "./scrub.js";
import { byId, count, showGame, showMove } from "./view.js";

const REST_AT_END = 3; // seconds for which a finished board stays before the next game
const RAMP = 80; // moves in which the automatic speed gains its starting value
const THUMB = 16; // pixels: the width of the slider's knob

const data = JSON.parse(byId("data").textContent);
const curve = data.curve && new Curve(byId("curve"), byId("legend"), data.curve, chooseEvaluation);
let [game, move, playing, withLanes] = [null, 0, false, false];
let [shown, wanted] = [-1, -1]; // indices of games. They differ while one is being unpacked.
let owed = 0; // the part of a move that time has paid for; at the end, the seconds of rest
let frame = 0;

async function choose(index) {
  if (index === wanted || !data.games[index]) {
    return;
  }
  wanted = index;
  const unpacked = await unpack(data.games[index].packed);
  if (index === wanted) {
    [game, shown] = [unpacked, index];
    byId("game").selectedIndex = index;
    // Not `disabled`: some browsers give no keys to a page while such a button has the focus.
    byId("previous").setAttribute("aria-disabled", index === 0);
    byId("next").setAttribute("aria-disabled", index === data.games.length - 1);
    byId("about").textContent = data.games[index].about;
    curve?.mark(data.games[index].evaluation);
    showGame(game);
    seek(0);
  }
}

function draw() {
  showMove(game, move, data.colours, withLanes);
}

function seek(target) {
  [move, owed] = [Math.max(0, Math.min(target, game.moves)), 0];
  draw();
}

function jump(target) {
  setPlaying(false);
  seek(target);
}

function setPlaying(on) {
  playing = on;
  byId("play").setAttribute("aria-label", on ? "Pause" : "Play");
  cancelAnimationFrame(frame);
  if (on) {
    frame = requestAnimationFrame((now) => tick(now, now));
  }
}

function togglePlaying() {
  if (!playing && move === game.moves) {
    if (shown === data.games.length - 1) {
      seek(0);
    } else {
      choose(shown + 1);
    }
  }
  setPlaying(!playing);
}

// Unless one was chosen, the speed rises from the start and falls again for the last moves.
function speed() {
  const fromEnds = Math.min(move, 5 * (game.moves - move));
  return Number(byId("speed").value) || data.startingSpeed * (1 + fromEnds / RAMP);
}

function setSpeed(movesPerSecond) {
  byId("speed").value = movesPerSecond;
}

function changeSpeed(direction) {
  const beyond = data.speeds.filter((each) => direction * (each - speed()) > 0);
  setSpeed(beyond.at(direction > 0 ? 0 : -1) ?? data.speeds.at(direction > 0 ? -1 : 0));
}

function tick(then, now) {
  frame = requestAnimationFrame((next) => tick(now, next));
  const seconds = Math.min((now - then) / 1000, 0.25); // a hidden tab must not make a leap
  if (shown !== wanted) {
    return;
  }
  if (move < game.moves) {
    const due = owed + seconds * speed();
    if (due >= 1) {
      seek(move + Math.floor(due));
    }
    owed = due % 1;
  } else if (shown === data.games.length - 1) {
    setPlaying(false);
  } else {
    owed += seconds;
    if (owed >= REST_AT_END) {
      choose(shown + 1);
    }
  }
}

function setLanes(on) {
  withLanes = on;
  byId("lanes").setAttribute("aria-pressed", on);
  byId("about-lanes").hidden = !on;
}

function toggleLanes() {
  setLanes(!withLanes);
  byId("about-lanes").scrollIntoView({ block: "nearest" });
  draw();
}

const KEYS = {
  " ": togglePlaying,
  arrowleft: () => jump(move - 1),
  arrowright: () => jump(move + 1),
  "+": () => changeSpeed(1),
  "=": () => changeSpeed(1),
  "-": () => changeSpeed(-1),
  0: () => setSpeed(0),
  home: () => jump(0),
  end: () => jump(game.moves),
  l: toggleLanes,
  p: () => choose(wanted - 1),
  n: () => choose(wanted + 1),
};

// These keys do the same wherever the focus is. Controls are worked by Enter, Up and Down.
function press(event) {
  const action = KEYS[event.key.toLowerCase()];
  if (action && !(event.altKey || event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    action();
  }
}

function pointAtSlider({ clientX }) {
  const { left, width } = byId("move").getBoundingClientRect();
  jump(Math.round((game.moves * (clientX - left - THUMB / 2)) / (width - THUMB)));
}

// An evaluation without a kept game still has its figures.
function chooseEvaluation(evaluation) {
  curve.mark(evaluation);
  choose(data.games.findIndex((each) => each.evaluation === evaluation));
}

function fillIn() {
  const speeds = data.speeds.map((each) => new Option(`${count.format(each)} / s`, each));
  byId("speed").append(new Option("Auto", 0), ...speeds);
  setSpeed(data.speed);
  byId("game").append(...data.games.map((each) => new Option(each.label)));
  byId("chooser").hidden = data.games.length < 2;
  byId("learning").hidden = !curve;
  setLanes(Boolean(byId("curve").querySelector(".lanes")));
}

function listen() {
  const clicks = {
    play: togglePlaying,
    board: togglePlaying,
    start: KEYS.home,
    back: KEYS.arrowleft,
    forward: KEYS.arrowright,
    end: KEYS.end,
    previous: KEYS.p,
    next: KEYS.n,
    lanes: toggleLanes,
  };
  for (const [id, action] of Object.entries(clicks)) {
    byId(id).addEventListener("click", action);
  }
  scrub(byId("slider"), pointAtSlider);
  byId("move").addEventListener("input", ({ target }) => jump(target.valueAsNumber));
  byId("game").addEventListener("change", ({ target }) => choose(target.selectedIndex));
  addEventListener("keydown", press);
  addEventListener("resize", draw);
}

// In a notebook, the frame is made just as high as the page.
function fitFrame(iframe) {
  document.documentElement.classList.add("inline");
  new ResizeObserver(() => {
    iframe.style.height = `${Math.ceil(document.body.getBoundingClientRect().height)}px`;
  }).observe(document.body);
}

if (frameElement?.matches(".dqn-snake")) {
  fitFrame(frameElement);
}
fillIn();
await choose(0);
listen();
setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);
