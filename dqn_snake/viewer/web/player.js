// The player: which game and move are shown, how time passes, and what the controls do.

import { Curve } from "./curve.js";
import { unpack } from "./game.js";
import { byId, count, showGame, showMove } from "./view.js";

const REST_AT_END = 2; // seconds for which a finished board stays before the next game
const RAMP = 80; // moves in which the automatic speed gains its starting value

const data = JSON.parse(byId("data").textContent);
const curve = data.curve && new Curve(byId("curve"), byId("legend"), data.curve);
let [game, chosen, move, playing] = [null, -1, 0, false];
let owed = 0; // the part of a move that time has paid for; at the end, the seconds of rest
let frame = 0;

async function choose(index) {
  if (index === chosen || !data.games[index]) {
    return;
  }
  chosen = index;
  const unpacked = await unpack(data.games[index].packed);
  if (index === chosen) {
    game = unpacked;
    byId("game").selectedIndex = index;
    byId("previous").disabled = index === 0;
    byId("next").disabled = index === data.games.length - 1;
    byId("about").textContent = data.games[index].about;
    curve?.mark(data.games[index].evaluation);
    showGame(game);
    seek(0);
  }
}

function seek(target) {
  [move, owed] = [Math.max(0, Math.min(target, game.moves)), 0];
  showMove(game, move, data.colours);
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
    seek(0);
  }
  setPlaying(!playing);
}

// Unless one was chosen, the speed rises from the start and falls again for the last moves.
function speed() {
  const fromEnds = Math.min(move, 5 * (game.moves - move));
  return Number(byId("speed").value) || data.startingSpeed * (1 + fromEnds / RAMP);
}

function changeSpeed(direction) {
  const beyond = data.speeds.filter((each) => direction * (each - speed()) > 0);
  byId("speed").value = beyond.at(direction > 0 ? 0 : -1) ?? data.speeds.at(direction > 0 ? -1 : 0);
}

function tick(then, now) {
  frame = requestAnimationFrame((next) => tick(now, next));
  const seconds = Math.min((now - then) / 1000, 0.25); // a hidden tab must not make a leap
  if (move < game.moves) {
    const due = owed + seconds * speed();
    if (due >= 1) {
      seek(move + Math.floor(due));
    }
    owed = due % 1;
  } else if (chosen === data.games.length - 1) {
    setPlaying(false);
  } else if (owed < REST_AT_END) {
    owed += seconds;
    if (owed >= REST_AT_END) {
      choose(chosen + 1);
    }
  }
}

const KEYS = {
  " ": togglePlaying,
  arrowleft: () => jump(move - 1),
  arrowright: () => jump(move + 1),
  arrowup: () => changeSpeed(1),
  arrowdown: () => changeSpeed(-1),
  home: () => jump(0),
  end: () => jump(game.moves),
  p: () => choose(chosen - 1),
  n: () => choose(chosen + 1),
};

function press(event) {
  const key = event.key.toLowerCase();
  const forList = event.target.matches("select") && ["arrowup", "arrowdown"].includes(key);
  if (KEYS[key] && !(forList || event.altKey || event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    KEYS[key]();
  }
}

function pointAtCurve(event) {
  if (event.type === "click" || event.buttons) {
    const evaluation = curve.nearest(event);
    choose(data.games.findIndex((each) => each.evaluation === evaluation));
  }
}

function fillIn() {
  const speeds = data.speeds.map((each) => new Option(`${count.format(each)} / s`, each));
  byId("speed").append(new Option("Auto speed", 0), ...speeds);
  byId("speed").value = data.speed;
  byId("game").append(...data.games.map((each) => new Option(each.label)));
  byId("choice").hidden = byId("game-keys").hidden = data.games.length < 2;
  byId("learning").hidden = !curve;
  byId("measured").textContent = data.curve?.caption;
}

function listen() {
  const clicks = {
    play: togglePlaying,
    board: togglePlaying,
    back: KEYS.arrowleft,
    forward: KEYS.arrowright,
    previous: KEYS.p,
    next: KEYS.n,
    curve: pointAtCurve,
  };
  for (const [id, action] of Object.entries(clicks)) {
    byId(id).addEventListener("click", action);
  }
  byId("curve").addEventListener("pointermove", pointAtCurve);
  byId("move").addEventListener("input", ({ target }) => jump(target.valueAsNumber));
  byId("game").addEventListener("change", ({ target }) => choose(target.selectedIndex));
  addEventListener("keydown", press);
  addEventListener("resize", () => showMove(game, move, data.colours));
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
