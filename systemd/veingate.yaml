# Every setting, at its default. Use it with: veingate --config veingate.yaml run

door:
  unlock_s: 5              # 1 to 60

enrolment:
  timeout_s: 30            # 5 to 300; the longest wait for each placement

matcher:
  name: veinmap

camera:
  driver: simulated
  exposure_us: 5000        # 100 to 50000; used for as long as the LEDs alone can set the brightness
  max_exposure_us: 20000   # up to 50000; for fingers that pass little light
  max_gain: 4              # 1 to 16; the last resort

leds:
  max_duty: 0.8            # 0.05 to 1

gpio:                      # BCM numbers, 2 to 27; each switch goes between its pin and ground
  driver: simulated        # or lgpio, on a Raspberry Pi
  relay_pin: 17            # high releases the lock; not 2 to 8, 14 or 15, which go high at boot
  admin_button_pin: 27
  exit_button_pin:         # unused until it is given
  door_contact_pin:        # unused until it is given; closed while the door is shut
