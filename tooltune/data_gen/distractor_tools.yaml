# Distractor tools: added to some tool lists and never called. They are obscure, so that no
# generated request matches them. Model-written.
- name: calibrate_sensor
  description: Calibrate a sensor.
  parameters: {type: object, properties: {sensor_id: {type: string}, offset: {type: number}}, required: [sensor_id]}
- name: rotate_logs
  description: Rotate a service's log files.
  parameters: {type: object, properties: {service: {type: string}, keep: {type: integer}}, required: [service]}
- name: reindex_archive
  description: Rebuild an archive's index.
  parameters: {type: object, properties: {archive: {type: string}}, required: [archive]}
- name: inspect_weld
  description: Record the inspection of a weld.
  parameters: {type: object, properties: {joint: {type: string}, passed: {type: boolean}}, required: [joint]}
- name: tune_antenna
  description: Tune an antenna.
  parameters: {type: object, properties: {megahertz: {type: number}}, required: [megahertz]}
- name: flush_cache
  description: Flush a cache.
  parameters: {type: object, properties: {cache_name: {type: string}}, required: [cache_name]}
- name: register_beehive
  description: Register a beehive.
  parameters: {type: object, properties: {apiary: {type: string}, frames: {type: integer}}, required: [apiary]}
- name: fire_kiln
  description: Start a kiln's firing.
  parameters: {type: object, properties: {program: {type: string}, peak_celsius: {type: integer}}, required: [program]}
- name: sample_soil
  description: Order a soil sample.
  parameters: {type: object, properties: {plot: {type: string}, depth_cm: {type: integer}}, required: [plot]}
- name: assign_berth
  description: Assign a berth to a vessel.
  parameters: {type: object, properties: {vessel: {type: string}, pier: {type: string}}, required: [vessel]}
- name: bind_manuscript
  description: Have a manuscript bound.
  parameters: {type: object, properties: {manuscript: {type: string}, copies: {type: integer}}, required: [manuscript]}
- name: aim_telescope
  description: Aim the telescope.
  parameters: {type: object, properties: {target: {type: string}}, required: [target]}
- name: weigh_pallet
  description: Weigh a pallet.
  parameters: {type: object, properties: {pallet_id: {type: string}}, required: [pallet_id]}
- name: purge_queue
  description: Empty a job queue.
  parameters: {type: object, properties: {queue: {type: string}}, required: [queue]}
- name: tag_specimen
  description: Tag a specimen.
  parameters: {type: object, properties: {specimen: {type: string}, drawer: {type: string}}, required: [specimen]}
- name: dim_runway
  description: Dim a runway's lamps.
  parameters: {type: object, properties: {runway: {type: string}, level: {type: integer}}, required: [runway]}
