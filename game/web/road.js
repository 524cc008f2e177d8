// The demo's game: steer along a winding road, and pass the slower cars. Each step survived scores 1.
"use strict";

class Road {
  static WIDTH = 144;
  static HEIGHT = 192;
  static ACTIONS = ["left", "straight", "right"];
  static FINISH = 500;

  static #HALF_ROAD = 40;
  static #CAR = { width: 14, length: 22 };
  static #DRIVER_Y = 164;
  static #SPEED = 10;
  static #TRAFFIC_SPEED = 3;
  static #STEERING = 5;

  #pen; #distance; #x; #cars; #bends;

  constructor(canvas) {
    canvas.width = Road.WIDTH;
    canvas.height = Road.HEIGHT;
    this.#pen = canvas.getContext("2d", { willReadFrequently: true });
    this.reset();
  }

  reset() {
    this.#bends = [Math.random(), Math.random()].map((turn) => 2 * Math.PI * turn);
    this.#distance = this.score = 0;
    this.#x = this.#middle(0);
    this.#cars = [];
    this.crashed = false;
  }

  get finished() {
    return this.score >= Road.FINISH;
  }

  /** Plays one of ACTIONS by its number, and returns the reward. */
  step(action) {
    this.#x += (action - 1) * Road.#STEERING;
    this.#distance += Road.#SPEED;
    for (const car of this.#cars) car.at += Road.#TRAFFIC_SPEED;
    this.#cars = this.#cars.filter((car) => car.at > this.#distance - 50);
    const horizon = this.#distance + Road.#DRIVER_Y + Road.#CAR.length;
    if (this.#cars.every((car) => car.at < horizon - 90) && Math.random() < 0.3) {
      this.#cars.push({ at: horizon, offset: (2 * Math.random() - 1) * (Road.#HALF_ROAD - 10) });
    }
    const hits = (car) =>
      Math.abs(car.at - this.#distance) < Road.#CAR.length &&
      Math.abs(this.#middle(car.at) + car.offset - this.#x) < Road.#CAR.width;
    this.crashed = Math.abs(this.#x - this.#middle(this.#distance)) > Road.#HALF_ROAD - 3 || this.#cars.some(hits);
    const reward = this.crashed ? 0 : 1;
    this.score += reward;
    return reward;
  }

  draw() {
    const pen = this.#pen;
    pen.fillStyle = "#3f8f55";
    pen.fillRect(0, 0, Road.WIDTH, Road.HEIGHT);
    pen.fillStyle = "#23262d";
    pen.beginPath();
    for (let y = 0; y <= Road.HEIGHT; y += 16) pen.lineTo(this.#middle(this.#at(y)) - Road.#HALF_ROAD, y);
    for (let y = Road.HEIGHT; y >= 0; y -= 16) pen.lineTo(this.#middle(this.#at(y)) + Road.#HALF_ROAD, y);
    pen.fill();
    pen.fillStyle = "#555b66";
    for (let y = (this.#distance % 48) - 48; y < Road.HEIGHT; y += 48) {
      pen.fillRect(Math.round(this.#middle(this.#at(y + 6))) - 1, y, 2, 12);
    }
    for (const car of this.#cars) {
      this.#drawCar(this.#middle(car.at) + car.offset, Road.#DRIVER_Y - (car.at - this.#distance), "#f2b544");
    }
    this.#drawCar(this.#x, Road.#DRIVER_Y, this.crashed ? "#e5484d" : "#f4f7fb");
  }

  #drawCar(x, y, colour) {
    const { width, length } = Road.#CAR;
    const left = Math.round(x - width / 2), top = Math.round(y - length / 2);
    this.#pen.fillStyle = colour;
    this.#pen.fillRect(left, top, width, length);
    this.#pen.fillStyle = "#5b7fa6";
    this.#pen.fillRect(left + 2, top + 5, width - 4, 4);
  }

  // How far along the road a row of the picture lies.
  #at(y) {
    return this.#distance + Road.#DRIVER_Y - y;
  }

  #middle(at) {
    const [wide, tight] = this.#bends;
    return Road.WIDTH / 2 + 20 * Math.sin(at / 170 + wide) + 9 * Math.sin(at / 75 + tight);
  }
}
