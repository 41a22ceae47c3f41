CREATE TABLE `agents` (
  `name_hash` varchar(32) NOT NULL,
  `name` text NOT NULL,
  `last_contact` bigint(20) NOT NULL,
  `plan_id` int(11) DEFAULT NULL,
  `up_to_date` tinyint(1) NOT NULL,
  `report` longtext NOT NULL CHECK (json_valid(`report`)),
  PRIMARY KEY (`name_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `agents` VALUES ('b72c6517ed740f2e5295f0c780a7bdcd','node-1/tiered.compute',1709467200,2,0,'{\"format\": 1, \"shadow\": false, \"has_plan\": true, \"since\": \"2024-01-01T12:00:07Z\", \"until\": \"2024-01-01T14:13:52Z\", \"stock\": {\"polls\": 69, \"calls\": 54, \"messages\": 69, \"stored_points\": 69}, \"tiered\": {\"polls\": 27, \"calls\": 30, \"messages\": 21, \"stored_points\": 69, \"stored_points_without_restoring\": 20}, \"anomalies\": null, \"missed\": null}');
CREATE TABLE `alembic_version` (
  `version_num` varchar(32) NOT NULL,
  PRIMARY KEY (`version_num`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `alembic_version` VALUES ('0002');
CREATE TABLE `drifts` (
  `series_hash` varchar(32) NOT NULL,
  `resource_id` text NOT NULL,
  `meter` text NOT NULL,
  `since` bigint(20) NOT NULL,
  `active` tinyint(1) NOT NULL,
  `swings` int(11) NOT NULL,
  PRIMARY KEY (`series_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `drifts` VALUES ('eeda0867a993ddfaa6c3881cf17490a4','web-2','cpu',1709467200,1,1);
CREATE TABLE `jobs` (
  `id` int(11) NOT NULL AUTO_INCREMENT,
  `kind` varchar(32) NOT NULL,
  `lane` varchar(32) NOT NULL,
  `turn` varchar(191) DEFAULT NULL,
  `arguments` longtext NOT NULL CHECK (json_valid(`arguments`)),
  `state` varchar(16) NOT NULL,
  `created` bigint(20) NOT NULL,
  `created_by` text NOT NULL,
  `worker` text DEFAULT NULL,
  `heartbeat` bigint(20) DEFAULT NULL,
  `finished` bigint(20) DEFAULT NULL,
  `result` longtext DEFAULT NULL CHECK (json_valid(`result`)),
  `error` text DEFAULT NULL,
  PRIMARY KEY (`id`),
  UNIQUE KEY `turn` (`turn`),
  KEY `jobs_by_state` (`state`,`lane`)
) ENGINE=InnoDB AUTO_INCREMENT=3 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `jobs` VALUES (1,'sync','profiles',NULL,'{\"sources\": [\"files\", \"inventory\"]}','done',1709467200,'local','controller:1',1709467200,1709467200,'{\"sources\": [{\"name\": \"files\", \"role\": \"other\", \"synced\": \"2024-03-03T12:00:00Z\", \"profiles\": 5, \"error\": null, \"warnings\": []}, {\"name\": \"inventory\", \"role\": \"other\", \"synced\": \"2024-03-03T12:00:00Z\", \"profiles\": 2, \"error\": null, \"warnings\": []}]}',NULL);
INSERT INTO `jobs` VALUES (2,'reclassify','learning',NULL,'{\"selection\": {\"meters\": [], \"resources\": [], \"projects\": [], \"tiers\": []}, \"dry_run\": false, \"apply\": true, \"fresh\": false}','done',1709467200,'local','controller:1',1709467200,1709467200,'{\"plan\": 1, \"applied\": true, \"selected\": 8, \"preview\": {\"series\": 8, \"days\": 7.0, \"polls\": 0.47599851153559913, \"calls\": 0.4955357142857143, \"messages\": 0.35871992061523195, \"stored_points\": 1.0, \"stored_points_without_restoring\": 0.35871992061523195, \"missed\": 0.0, \"missed_of_anomalies\": 0.0, \"missed_own\": 0.0, \"missed_of_anomalies_own\": 0.0}, \"diff\": {\"share_changed\": 1.0, \"series_changed\": 8, \"tiers_added\": [\"daily 07:00-10:00\", \"daily 13:00-16:00\", \"nightly 01:00-04:00\"], \"tiers_removed\": [], \"tiers_rescheduled\": [], \"series\": [{\"resource_id\": \"db-\\u00e9\", \"meter\": \"cpu\", \"old\": null, \"new\": {\"tier\": null, \"sampling\": \"conservative\", \"storage\": \"conservative\", \"leader\": null}}, {\"resource_id\": \"db-\\u00e9\", \"meter\": \"memory.usage\", \"old\": null, \"new\": {\"tier\": null, \"sampling\": \"conservative\", \"storage\": \"conservative\", \"leader\": null}}, {\"resource_id\": \"web-1\", \"meter\": \"cpu\", \"old\": null, \"new\": {\"tier\": \"nightly 01:00-04:00\", \"sampling\": \"tiered\", \"storage\": \"on_change\", \"leader\": null}}, {\"resource_id\": \"web-1\", \"meter\": \"memory.usage\", \"old\": null, \"new\": {\"tier\": \"nightly 01:00-04:00\", \"sampling\": \"tiered\", \"storage\": \"follow\", \"leader\": \"cpu\"}}, {\"resource_id\": \"web-2\", \"meter\": \"cpu\", \"old\": null, \"new\": {\"tier\": \"daily 07:00-10:00\", \"sampling\": \"tiered\", \"storage\": \"on_change\", \"leader\": null}}, {\"resource_id\": \"web-2\", \"meter\": \"memory.usage\", \"old\": null, \"new\": {\"tier\": \"daily 07:00-10:00\", \"sampling\": \"tiered\", \"storage\": \"follow\", \"leader\": \"cpu\"}}, {\"resource_id\": \"web-3\", \"meter\": \"cpu\", \"old\": null, \"new\": {\"tier\": \"daily 13:00-16:00\", \"sampling\": \"tiered\", \"storage\": \"on_change\", \"leader\": null}}, {\"resource_id\": \"web-3\", \"meter\": \"memory.usage\", \"old\": null, \"new\": {\"tier\": \"daily 13:00-16:00\", \"sampling\": \"tiered\", \"storage\": \"conservative\", \"leader\": null}}]}, \"kept\": []}',NULL);
CREATE TABLE `overrides` (
  `id` int(11) NOT NULL AUTO_INCREMENT,
  `derived` tinyint(1) NOT NULL,
  `created` bigint(20) NOT NULL,
  `created_by` text NOT NULL,
  `until` bigint(20) DEFAULT NULL,
  `entry` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=19 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `overrides` VALUES (7,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"metadata\": {\"user_metadata.level\": [\"gold\"]}}, \"reason\": \"gold (profiles.yaml)\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (8,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"meter\": [\"cpu\"], \"resource\": [\"db-\\u00e9\"]}, \"reason\": \"processor time (profiles.yaml)\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (9,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"meter\": [\"memory.usage\"], \"resource\": [\"web-1\"]}, \"reason\": \"its profile or policy changed since it was learned\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (10,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"meter\": [\"memory.usage\"], \"resource\": [\"web-2\"]}, \"reason\": \"its profile or policy changed since it was learned\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (11,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"meter\": [\"memory.usage\"], \"resource\": [\"web-3\"]}, \"reason\": \"its profile or policy changed since it was learned\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (12,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"meter\": [\"network.outgoing.bytes\"]}, \"reason\": \"traffic (profiles.yaml)\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (13,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"meter\": [\"volume.size\"]}, \"reason\": \"volumes (profiles.yaml)\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (14,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"resource\": [\"db-\\u00e9\"]}, \"reason\": \"inventory inventory.yaml: critical\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (15,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"resource\": [\"db-\\u00e9\"]}, \"reason\": \"inventory: roots\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (16,0,1709467200,'local',1709640000,'{\"ground\": \"pin\", \"match\": {\"meter\": [\"cpu\"], \"resource\": [\"web-1\"]}, \"reason\": \"tuning\", \"until\": 1709640000, \"tier\": null, \"interval\": 600}');
INSERT INTO `overrides` VALUES (17,0,1709467200,'local',NULL,'{\"ground\": \"pin\", \"match\": {\"resource\": [\"web-3\"]}, \"reason\": \"\", \"until\": null, \"tier\": \"daily 19:00-22:00\", \"interval\": null}');
INSERT INTO `overrides` VALUES (18,0,1709467200,'local',1709470800,'{\"ground\": \"incident\", \"match\": {\"resource\": [\"db-\\u00e9\", \"web-1\"]}, \"reason\": \"\", \"until\": 1709470800, \"tier\": null, \"interval\": null}');
CREATE TABLE `plan_series` (
  `plan_id` int(11) NOT NULL,
  `series_hash` varchar(32) NOT NULL,
  `owner_hash` varchar(32) NOT NULL,
  `resource_id` text NOT NULL,
  `meter` text NOT NULL,
  `project_id` text DEFAULT NULL,
  `tier` text DEFAULT NULL,
  `relearned` tinyint(1) NOT NULL,
  `entry` text NOT NULL,
  `resource_metadata` longtext NOT NULL CHECK (json_valid(`resource_metadata`)),
  PRIMARY KEY (`plan_id`,`series_hash`),
  KEY `plan_series_by_owner` (`plan_id`,`owner_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `plan_series` VALUES (1,'41a0a3c4e518916869a3139468ee4b65','c4719afa76fa448b5eca99e673688584','web-1','memory.usage','shop','nightly 01:00-04:00',1,'{\"resource_id\": \"web-1\", \"meter\": \"memory.usage\", \"type\": \"gauge\", \"sampling\": \"tiered\", \"tier\": \"nightly 01:00-04:00\", \"tolerance\": 114.6, \"storage\": {\"rule\": \"follow\", \"deadband\": 57.3, \"keep_alive\": 7200, \"leader\": \"cpu\", \"slope\": 8.000000000000002, \"intercept\": 99.99999999999996}, \"profiles\": [\"correlation: memory.usage follows cpu\"], \"reason\": \"216.3 change points a week; it has one week to go by; the tier\'s windows cover 98% of its activity\", \"habit\": \"aaaaaaaaqaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\", \"rhythm\": \"mmmmmlmmmmmm\"}','{}');
INSERT INTO `plan_series` VALUES (1,'434534b1d57948cf8da8edf8d77b1ad4','c4719afa76fa448b5eca99e673688584','web-1','cpu','shop','nightly 01:00-04:00',1,'{\"resource_id\": \"web-1\", \"meter\": \"cpu\", \"type\": \"cumulative\", \"sampling\": \"tiered\", \"tier\": \"nightly 01:00-04:00\", \"tolerance\": 12.45, \"storage\": {\"rule\": \"on_change\", \"deadband\": 6.225, \"keep_alive\": 7200}, \"flags\": [\"independent\"], \"reason\": \"222.6 change points a week; it has one week to go by; the tier\'s windows cover 98% of its activity\", \"habit\": \"aaaaaaaaqaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\", \"rhythm\": \"mmmmmlmmmmmm\"}','{}');
INSERT INTO `plan_series` VALUES (1,'4bf2673d3da507c963e2293c89213e86','9f11eb4e46c514454c7c520ce8cd6bca','web-3','cpu','shop','daily 13:00-16:00',1,'{\"resource_id\": \"web-3\", \"meter\": \"cpu\", \"type\": \"cumulative\", \"sampling\": \"tiered\", \"tier\": \"daily 13:00-16:00\", \"tolerance\": 12.45, \"storage\": {\"rule\": \"on_change\", \"deadband\": 6.225, \"keep_alive\": 7200}, \"flags\": [\"independent\"], \"reason\": \"216.3 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\", \"habit\": \"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaaaaaaaaaaaaaa\", \"rhythm\": \"mllmmmmmmmmm\"}','{}');
INSERT INTO `plan_series` VALUES (1,'952bb362bd50ac6f0d6a49081c66f999','9f11eb4e46c514454c7c520ce8cd6bca','web-3','memory.usage','shop','daily 13:00-16:00',1,'{\"resource_id\": \"web-3\", \"meter\": \"memory.usage\", \"type\": \"gauge\", \"sampling\": \"tiered\", \"tier\": \"daily 13:00-16:00\", \"tolerance\": 114.6, \"storage\": {\"rule\": \"conservative\"}, \"flags\": [\"audited\"], \"profiles\": [\"books (profiles.yaml)\", \"correlation: memory.usage follows cpu\"], \"reason\": \"211.4 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\", \"habit\": \"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaaaaaaaaaaaaaa\", \"rhythm\": \"mmlmmmmmmmmm\"}','{}');
INSERT INTO `plan_series` VALUES (1,'e9c88c90cb9106b9a7211a188ed40a90','3ab0fefc214d9de9056163246eed2a9e','db-é','memory.usage','shop',NULL,1,'{\"resource_id\": \"db-\\u00e9\", \"meter\": \"memory.usage\", \"type\": \"gauge\", \"sampling\": \"conservative\", \"tier\": null, \"tolerance\": 114.6, \"storage\": {\"rule\": \"conservative\"}, \"flags\": [\"critical\", \"dependency_root\"], \"profiles\": [\"inventory inventory.yaml: critical\", \"inventory: roots\", \"correlation: memory.usage follows cpu\"], \"reason\": \"policy: its profile asks for conservative sampling\"}','{}');
INSERT INTO `plan_series` VALUES (1,'eeda0867a993ddfaa6c3881cf17490a4','612f7a0edd33d5c1a7f59b38db605f5f','web-2','cpu','shop','daily 07:00-10:00',1,'{\"resource_id\": \"web-2\", \"meter\": \"cpu\", \"type\": \"cumulative\", \"sampling\": \"tiered\", \"tier\": \"daily 07:00-10:00\", \"tolerance\": 12.45, \"storage\": {\"rule\": \"on_change\", \"deadband\": 6.225, \"keep_alive\": 7200}, \"flags\": [\"independent\"], \"reason\": \"221.9 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\", \"habit\": \"aaaaaaaaaaaaaaaaaaaaraaaaaaaaaaaaaaaaaaaaaaaaaaa\", \"rhythm\": \"nmmmmmmmmmmm\"}','{}');
INSERT INTO `plan_series` VALUES (1,'ef9b19b114c76900b3b2db59b6147186','3ab0fefc214d9de9056163246eed2a9e','db-é','cpu','shop',NULL,1,'{\"resource_id\": \"db-\\u00e9\", \"meter\": \"cpu\", \"type\": \"cumulative\", \"sampling\": \"conservative\", \"tier\": null, \"tolerance\": 12.45, \"storage\": {\"rule\": \"conservative\"}, \"flags\": [\"charged\", \"critical\", \"dependency_root\", \"independent\"], \"profiles\": [\"processor time (profiles.yaml)\", \"inventory inventory.yaml: critical\", \"inventory: roots\"], \"reason\": \"policy: its profile asks for conservative sampling\"}','{}');
INSERT INTO `plan_series` VALUES (1,'ff709167e29bd7132e40fa7278fa0012','612f7a0edd33d5c1a7f59b38db605f5f','web-2','memory.usage','shop','daily 07:00-10:00',1,'{\"resource_id\": \"web-2\", \"meter\": \"memory.usage\", \"type\": \"gauge\", \"sampling\": \"tiered\", \"tier\": \"daily 07:00-10:00\", \"tolerance\": 114.6, \"storage\": {\"rule\": \"follow\", \"deadband\": 57.3, \"keep_alive\": 7200, \"leader\": \"cpu\", \"slope\": 8.0, \"intercept\": 100.0}, \"profiles\": [\"correlation: memory.usage follows cpu\"], \"reason\": \"217 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\", \"habit\": \"aaaaaaaaaaaaaaaaaaaaraaaaaaaaaaaaaaaaaaaaaaaaaaa\", \"rhythm\": \"nmmmmmmmmlmm\"}','{}');
INSERT INTO `plan_series` VALUES (2,'41a0a3c4e518916869a3139468ee4b65','c4719afa76fa448b5eca99e673688584','web-1','memory.usage','shop','nightly 01:00-04:00',1,'{\"resource_id\": \"web-1\", \"meter\": \"memory.usage\", \"type\": \"gauge\", \"sampling\": \"tiered\", \"tier\": \"nightly 01:00-04:00\", \"tolerance\": 114.6, \"storage\": {\"rule\": \"follow\", \"deadband\": 57.3, \"keep_alive\": 7200, \"leader\": \"cpu\", \"slope\": 8.000000000000002, \"intercept\": 99.99999999999996}, \"profiles\": [\"correlation: memory.usage follows cpu\"], \"reason\": \"216.3 change points a week; it has one week to go by; the tier\'s windows cover 98% of its activity\", \"habit\": \"aaaaaaaaqaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\", \"rhythm\": \"mmmmmlmmmmmm\"}','{}');
INSERT INTO `plan_series` VALUES (2,'434534b1d57948cf8da8edf8d77b1ad4','c4719afa76fa448b5eca99e673688584','web-1','cpu','shop','nightly 01:00-04:00',1,'{\"resource_id\": \"web-1\", \"meter\": \"cpu\", \"type\": \"cumulative\", \"sampling\": \"tiered\", \"tier\": \"nightly 01:00-04:00\", \"tolerance\": 12.45, \"storage\": {\"rule\": \"on_change\", \"deadband\": 6.225, \"keep_alive\": 7200}, \"flags\": [\"independent\"], \"reason\": \"222.6 change points a week; it has one week to go by; the tier\'s windows cover 98% of its activity\", \"habit\": \"aaaaaaaaqaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\", \"rhythm\": \"mmmmmlmmmmmm\"}','{}');
INSERT INTO `plan_series` VALUES (2,'4bf2673d3da507c963e2293c89213e86','9f11eb4e46c514454c7c520ce8cd6bca','web-3','cpu','shop','daily 13:00-16:00',1,'{\"resource_id\": \"web-3\", \"meter\": \"cpu\", \"type\": \"cumulative\", \"sampling\": \"tiered\", \"tier\": \"daily 13:00-16:00\", \"tolerance\": 12.45, \"storage\": {\"rule\": \"on_change\", \"deadband\": 6.225, \"keep_alive\": 7200}, \"flags\": [\"independent\"], \"reason\": \"216.3 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\", \"habit\": \"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaaaaaaaaaaaaaa\", \"rhythm\": \"mllmmmmmmmmm\"}','{}');
INSERT INTO `plan_series` VALUES (2,'952bb362bd50ac6f0d6a49081c66f999','9f11eb4e46c514454c7c520ce8cd6bca','web-3','memory.usage','shop','daily 13:00-16:00',1,'{\"resource_id\": \"web-3\", \"meter\": \"memory.usage\", \"type\": \"gauge\", \"sampling\": \"tiered\", \"tier\": \"daily 13:00-16:00\", \"tolerance\": 114.6, \"storage\": {\"rule\": \"conservative\"}, \"flags\": [\"audited\"], \"profiles\": [\"books\", \"correlation: memory.usage follows cpu\"], \"reason\": \"211.4 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\", \"habit\": \"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaaaaaaaaaaaaaa\", \"rhythm\": \"mmlmmmmmmmmm\"}','{}');
INSERT INTO `plan_series` VALUES (2,'e9c88c90cb9106b9a7211a188ed40a90','3ab0fefc214d9de9056163246eed2a9e','db-é','memory.usage','shop','daily 19:00-22:00',1,'{\"resource_id\": \"db-\\u00e9\", \"meter\": \"memory.usage\", \"type\": \"gauge\", \"sampling\": \"tiered\", \"tier\": \"daily 19:00-22:00\", \"tolerance\": 114.6, \"storage\": {\"rule\": \"follow\", \"deadband\": 57.3, \"keep_alive\": 7200, \"leader\": \"cpu\", \"slope\": 8.0, \"intercept\": 100.00000000000001}, \"profiles\": [\"correlation: memory.usage follows cpu\"], \"reason\": \"224.7 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\", \"habit\": \"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaa\", \"rhythm\": \"nmmmmmmmmmlm\"}','{}');
INSERT INTO `plan_series` VALUES (2,'eeda0867a993ddfaa6c3881cf17490a4','612f7a0edd33d5c1a7f59b38db605f5f','web-2','cpu','shop','daily 07:00-10:00',1,'{\"resource_id\": \"web-2\", \"meter\": \"cpu\", \"type\": \"cumulative\", \"sampling\": \"tiered\", \"tier\": \"daily 07:00-10:00\", \"tolerance\": 12.45, \"storage\": {\"rule\": \"on_change\", \"deadband\": 6.225, \"keep_alive\": 7200}, \"flags\": [\"independent\"], \"reason\": \"221.9 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\", \"habit\": \"aaaaaaaaaaaaaaaaaaaaraaaaaaaaaaaaaaaaaaaaaaaaaaa\", \"rhythm\": \"nmmmmmmmmmmm\"}','{}');
INSERT INTO `plan_series` VALUES (2,'ef9b19b114c76900b3b2db59b6147186','3ab0fefc214d9de9056163246eed2a9e','db-é','cpu','shop',NULL,1,'{\"resource_id\": \"db-\\u00e9\", \"meter\": \"cpu\", \"type\": \"cumulative\", \"sampling\": \"conservative\", \"tier\": null, \"tolerance\": 12.45, \"storage\": {\"rule\": \"usage\"}, \"flags\": [\"charged\", \"independent\"], \"profiles\": [\"processor time\"], \"reason\": \"policy: its profile asks for conservative sampling\"}','{}');
INSERT INTO `plan_series` VALUES (2,'ff709167e29bd7132e40fa7278fa0012','612f7a0edd33d5c1a7f59b38db605f5f','web-2','memory.usage','shop','daily 07:00-10:00',1,'{\"resource_id\": \"web-2\", \"meter\": \"memory.usage\", \"type\": \"gauge\", \"sampling\": \"tiered\", \"tier\": \"daily 07:00-10:00\", \"tolerance\": 114.6, \"storage\": {\"rule\": \"follow\", \"deadband\": 57.3, \"keep_alive\": 7200, \"leader\": \"cpu\", \"slope\": 8.0, \"intercept\": 100.0}, \"profiles\": [\"correlation: memory.usage follows cpu\"], \"reason\": \"217 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\", \"habit\": \"aaaaaaaaaaaaaaaaaaaaraaaaaaaaaaaaaaaaaaaaaaaaaaa\", \"rhythm\": \"nmmmmmmmmlmm\"}','{}');
CREATE TABLE `plans` (
  `id` int(11) NOT NULL AUTO_INCREMENT,
  `created` bigint(20) NOT NULL,
  `origin` text NOT NULL,
  `based_on` int(11) DEFAULT NULL,
  `head` longtext NOT NULL,
  `series` int(11) NOT NULL,
  `tiers` int(11) NOT NULL,
  `preview` longtext DEFAULT NULL CHECK (json_valid(`preview`)),
  `findings` longtext DEFAULT NULL CHECK (json_valid(`findings`)),
  `applied` bigint(20) DEFAULT NULL,
  `applied_by` text DEFAULT NULL,
  `replaced` int(11) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=3 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `plans` VALUES (1,1709467200,'job 2, for local',NULL,'{\"format\": 1, \"learned\": {\"first\": \"2024-02-22T12:00:00Z\", \"last\": \"2024-03-03T11:55:00Z\", \"method\": \"similarity\", \"preset\": \"preset\", \"budget\": 0.3}, \"expires\": null, \"time_zone\": \"Europe/Amsterdam\", \"tick\": 300, \"tuning\": {\"slot\": 1800, \"threshold\": 0.00076, \"allowance\": 0.12639, \"short_memory\": 600, \"long_memory\": 7200, \"drift_memory\": 86400, \"weights\": {\"base\": -11.96, \"last_step\": 0.28, \"short\": 0.44, \"long\": 0.41, \"lasting\": 0.19, \"coupling\": 0.2, \"departure\": 0.15, \"wait\": 0.79, \"habit\": 0.32, \"rhythm\": 0.81, \"siblings\": 0.5}, \"appetites\": [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]}, \"rulebook\": null, \"tiers\": [{\"name\": \"daily 13:00-16:00\", \"floor\": 5400, \"windows\": [{\"days\": [\"mon\", \"tue\", \"wed\", \"thu\", \"fri\", \"sat\", \"sun\"], \"start\": \"13:00\", \"end\": \"16:00\", \"interval\": 300}]}, {\"name\": \"daily 07:00-10:00\", \"floor\": 5400, \"windows\": [{\"days\": [\"mon\", \"tue\", \"wed\", \"thu\", \"fri\", \"sat\", \"sun\"], \"start\": \"07:00\", \"end\": \"10:00\", \"interval\": 300}]}, {\"name\": \"nightly 01:00-04:00\", \"floor\": 5400, \"windows\": [{\"days\": [\"mon\", \"tue\", \"wed\", \"thu\", \"fri\", \"sat\", \"sun\"], \"start\": \"01:00\", \"end\": \"04:00\", \"interval\": 300}]}]}',8,3,'{\"series\": 8, \"days\": 7.0, \"polls\": 0.47599851153559913, \"calls\": 0.4955357142857143, \"messages\": 0.35871992061523195, \"stored_points\": 1.0, \"stored_points_without_restoring\": 0.35871992061523195, \"missed\": 0.0, \"missed_of_anomalies\": 0.0, \"missed_own\": 0.0, \"missed_of_anomalies_own\": 0.0}','{\"format\": 1, \"profiles\": [{\"name\": \"correlation: memory.usage follows cpu\", \"selector\": {\"meter\": [\"memory.usage\"], \"resource\": [\"db-\\u00e9\", \"web-1\", \"web-2\", \"web-3\"], \"project\": [], \"metadata\": {}}, \"flags\": {\"independent\": false}}], \"dependencies\": [], \"correlations\": [{\"leader\": \"cpu\", \"follower\": \"memory.usage\", \"selector\": {\"meter\": [], \"resource\": [\"db-\\u00e9\", \"web-1\", \"web-2\", \"web-3\"], \"project\": [], \"metadata\": {}}}], \"charges\": [], \"warnings\": []}',1709467200,'local',NULL);
INSERT INTO `plans` VALUES (2,1709467200,'plan.json',1,'{\"format\": 1, \"learned\": {\"first\": \"2024-02-22T12:00:00Z\", \"last\": \"2024-03-03T11:55:00Z\", \"method\": \"similarity\", \"preset\": \"preset\", \"budget\": 0.3}, \"expires\": null, \"time_zone\": \"Europe/Amsterdam\", \"tick\": 300, \"tuning\": {\"slot\": 1800, \"threshold\": 0.000683, \"allowance\": 0.12639, \"short_memory\": 600, \"long_memory\": 7200, \"drift_memory\": 86400, \"weights\": {\"base\": -11.84, \"last_step\": 0.29, \"short\": 0.44, \"long\": 0.41, \"lasting\": 0.19, \"coupling\": 0.18, \"departure\": 0.14, \"wait\": 0.79, \"habit\": 0.32, \"rhythm\": 0.81, \"siblings\": 0.5}, \"appetites\": [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]}, \"rulebook\": null, \"tiers\": [{\"name\": \"daily 19:00-22:00\", \"floor\": 5400, \"windows\": [{\"days\": [\"mon\", \"tue\", \"wed\", \"thu\", \"fri\", \"sat\", \"sun\"], \"start\": \"19:00\", \"end\": \"22:00\", \"interval\": 300}]}, {\"name\": \"daily 13:00-16:00\", \"floor\": 5400, \"windows\": [{\"days\": [\"mon\", \"tue\", \"wed\", \"thu\", \"fri\", \"sat\", \"sun\"], \"start\": \"13:00\", \"end\": \"16:00\", \"interval\": 300}]}, {\"name\": \"daily 07:00-10:00\", \"floor\": 5400, \"windows\": [{\"days\": [\"mon\", \"tue\", \"wed\", \"thu\", \"fri\", \"sat\", \"sun\"], \"start\": \"07:00\", \"end\": \"10:00\", \"interval\": 300}]}, {\"name\": \"nightly 01:00-04:00\", \"floor\": 5400, \"windows\": [{\"days\": [\"mon\", \"tue\", \"wed\", \"thu\", \"fri\", \"sat\", \"sun\"], \"start\": \"01:00\", \"end\": \"04:00\", \"interval\": 300}]}]}',8,4,NULL,NULL,1709467200,'local',1);
CREATE TABLE `poll_records` (
  `name_hash` varchar(32) NOT NULL,
  `first_ms` bigint(20) NOT NULL,
  `last` bigint(20) NOT NULL,
  `packed` longtext NOT NULL,
  PRIMARY KEY (`name_hash`,`first_ms`),
  KEY `poll_records_by_time` (`last`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `poll_records` VALUES ('b72c6517ed740f2e5295f0c780a7bdcd',1709465400250,1709466901,'eJyrVirJzE0tVrJSiDY0N7A0MTM1MTDQMzLVUYByzVG4ZgaoXGNUrhkq1xLMjdVRUCrIz8lJTQHaUq1UnpqkawhmGZuBrFVKLihViq0FKgLJGIFljExQZVKSdGNKDQxSLcGyBkiStbUA1isu6A==');
CREATE TABLE `sources` (
  `name` varchar(128) NOT NULL,
  `answer` longtext DEFAULT NULL,
  `synced` bigint(20) DEFAULT NULL,
  `error` text DEFAULT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `sources` VALUES ('files','{\"format\": 1, \"profiles\": [{\"name\": \"gold (profiles.yaml)\", \"selector\": {\"meter\": [], \"resource\": [], \"project\": [], \"metadata\": {\"user_metadata.level\": [\"gold\"]}}, \"flags\": {\"critical\": true}}, {\"name\": \"books (profiles.yaml)\", \"selector\": {\"meter\": [\"memory.*\"], \"resource\": [\"web-3\"], \"project\": [\"shop\"], \"metadata\": {}}, \"flags\": {\"audited\": true}}, {\"name\": \"traffic (profiles.yaml)\", \"selector\": {\"meter\": [\"network.outgoing.bytes\"], \"resource\": [], \"project\": [], \"metadata\": {}}, \"flags\": {\"charged\": true}}, {\"name\": \"volumes (profiles.yaml)\", \"selector\": {\"meter\": [\"volume.size\"], \"resource\": [], \"project\": [], \"metadata\": {}}, \"flags\": {\"charged\": true, \"raw_evidence\": true}}, {\"name\": \"processor time (profiles.yaml)\", \"selector\": {\"meter\": [\"cpu\"], \"resource\": [\"db-\\u00e9\"], \"project\": [], \"metadata\": {}}, \"flags\": {\"charged\": true}}], \"dependencies\": [], \"correlations\": [], \"charges\": [{\"selector\": {\"meter\": [\"network.outgoing.bytes\"], \"resource\": [], \"project\": [], \"metadata\": {}}, \"calculation\": \"increase\", \"unit\": \"GiB\", \"factor\": null}, {\"selector\": {\"meter\": [\"volume.size\"], \"resource\": [], \"project\": [], \"metadata\": {}}, \"calculation\": \"integral\", \"unit\": \"\", \"factor\": null}, {\"selector\": {\"meter\": [\"volume.size\"], \"resource\": [], \"project\": [], \"metadata\": {}}, \"calculation\": \"max\", \"unit\": \"\", \"factor\": null}, {\"selector\": {\"meter\": [\"volume.size\"], \"resource\": [], \"project\": [], \"metadata\": {}}, \"calculation\": \"p95\", \"unit\": \"\", \"factor\": \"2\"}, {\"selector\": {\"meter\": [\"cpu\"], \"resource\": [\"db-\\u00e9\"], \"project\": [], \"metadata\": {}}, \"calculation\": \"increase\", \"unit\": \"\", \"factor\": null}], \"warnings\": []}',1709467200,NULL);
INSERT INTO `sources` VALUES ('inventory','{\"format\": 1, \"profiles\": [{\"name\": \"inventory inventory.yaml: critical\", \"selector\": {\"meter\": [], \"resource\": [\"db-\\u00e9\"], \"project\": [], \"metadata\": {}}, \"flags\": {\"critical\": true}}, {\"name\": \"inventory: roots\", \"selector\": {\"meter\": [], \"resource\": [\"db-\\u00e9\"], \"project\": [], \"metadata\": {}}, \"flags\": {\"dependency_root\": true}}], \"dependencies\": [{\"dependent\": \"web-1\", \"depends_on\": \"db-\\u00e9\"}], \"correlations\": [], \"charges\": [], \"warnings\": []}',1709467200,NULL);
CREATE TABLE `state` (
  `id` int(11) NOT NULL,
  `active_plan` int(11) DEFAULT NULL,
  `suspended` tinyint(1) NOT NULL,
  `serial` bigint(20) NOT NULL,
  `announced` bigint(20) NOT NULL,
  `signing_key` text NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `state` VALUES (1,2,0,8,0,'AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=');
CREATE TABLE `usage_blocks` (
  `series_hash` varchar(32) NOT NULL,
  `day` bigint(20) NOT NULL,
  `packed` longblob NOT NULL,
  PRIMARY KEY (`series_hash`,`day`),
  KEY `usage_blocks_by_day` (`day`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_blocks` VALUES ('0a0a002a459a2b13ab53d0d30b2d9b61',1706659200,0x7801E5924D6AC4300C85EF92B5A192ACDF6D373D44C8220C5318C894D2E9F4FC7D2985B8CB42779523C7F92C299679F30C9B2E2FA7B7F37A3B4F6D7ABA3C62E607A6E8A19CA2D3B2B44ED4A6D3FD7ADFD6F7CBC71EF70ABFC36FD775DBF05EA7F6BC6EB7F38F99903A53FBD5400607797416FAB6E6FF61B537CE26256CA44E9EEA15DE0E96595D607630E3E0A8D0D081A9A904461F58744754851CCC894B041579609DD82B35686096CA1003D7C0D2DD35CBF360C15A2C2A1C03D3CE56A53EF41108241C860DC210557C397AD24C4916A3167DAF92610DFD1BF6203E16A1206802CD2BFEAC3D1009A1244E8B75E3B27D174269C2E8F32BF1280FEA69A68EB2B8E819FE07CFB27C020F41B46A);
INSERT INTO `usage_blocks` VALUES ('599f1e616cf57a92edbc7597cb1adf47',1706659200,0x7801DD52C10A022110FD97394F31BAED2E5DFB0DF1308159E056B82BF4F98D2676E950101D1AE70D6F467CCA436324E0745E9C8F1C0061B73A5E529C8529B06860E25B9EB6FEBAED6BAFC15AEC88103C27EF641A782F3509E689435663C00387D9D5BAC4E49044F6D777AA918671A38948DE6C080995E0ED25678A42A7B244091C1A130F1E91DDA8ECB9FB272C5B406B85A5F4E25F6B5E314DF849E61F21F84E5A7B0741DCA77F);
CREATE TABLE `usage_closings` (
  `month` bigint(20) NOT NULL,
  `closed` bigint(20) NOT NULL,
  `closed_by` text NOT NULL,
  `checksum` varchar(64) NOT NULL,
  `forced_past` longtext NOT NULL CHECK (json_valid(`forced_past`)),
  PRIMARY KEY (`month`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_closings` VALUES (1704063600,1709467200,'local','0213fbd463b632d1b4b21ffe86a94bab36f7ffa4398d4ecafed9d48a2e56bbbd','[\"the queue has been read by no consumer yet\"]');
CREATE TABLE `usage_evidence` (
  `series_hash` varchar(32) NOT NULL,
  `since` bigint(20) NOT NULL,
  PRIMARY KEY (`series_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_evidence` VALUES ('599f1e616cf57a92edbc7597cb1adf47',0);
CREATE TABLE `usage_inbox` (
  `id` bigint(20) NOT NULL AUTO_INCREMENT,
  `shard` int(11) NOT NULL,
  `samples` int(11) NOT NULL,
  `oldest` bigint(20) NOT NULL,
  `packed` longblob NOT NULL,
  PRIMARY KEY (`id`),
  KEY `usage_inbox_by_shard` (`shard`,`id`)
) ENGINE=InnoDB AUTO_INCREMENT=6 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_inbox` VALUES (4,1,1,1706733300,0x78013D4DD10AC2300CFC973C67925AB4ECD5DFA87D8810EBA075B22E43FC7A531C1E5CC85D924B8C11B6B90C57259211B00BAD7268D347005D4A183B607AAE92172EB671191EB32ECD3A073686CAEFEEFEF56B3CEDFA0876EF8910326BB63C287CB3AAC656B9F43406BC7369B2D7755141EA6FC9E8029D83F716F18359A1FB3119BE06BE34FB);
INSERT INTO `usage_inbox` VALUES (5,10,1,1706745600,0x7801558E4B0AC3300C05EFA2B59B4AF1AFEB6E7208938513DC60EA2425B61B7AFBCAD04D07E609C403C9390767982E0402B650CEFD78767B2DCB1EB7A59B3E256410348EC235206EF3117C0E5C1EE29D93AE84565A45B75E01D724A280B9AE35F912DFADF7622B9B579F124F0FE2E1530E7F89ED02B264D158A50DFEE09521949AB4E975FB6264BE75EE3484);
CREATE TABLE `usage_ledger` (
  `id` int(11) NOT NULL,
  `zone` text DEFAULT NULL,
  `serial` bigint(20) NOT NULL,
  `closed_until` bigint(20) NOT NULL,
  `sealed_until` bigint(20) NOT NULL,
  `hour_from` bigint(20) NOT NULL,
  `day_from` bigint(20) NOT NULL,
  `month_from` bigint(20) NOT NULL,
  `evidence_from` bigint(20) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_ledger` VALUES (1,'Europe/Amsterdam',3,1706742000,0,0,0,0,0);
CREATE TABLE `usage_lines` (
  `id` bigint(20) NOT NULL,
  `series_hash` varchar(32) NOT NULL,
  `resource_id` text NOT NULL,
  `meter` text NOT NULL,
  `project_id` text NOT NULL,
  `user_id` text NOT NULL,
  `flavor` text NOT NULL,
  `estimated` tinyint(1) NOT NULL,
  `calculation` text NOT NULL,
  `unit` text NOT NULL,
  `factor` text NOT NULL,
  `additive` tinyint(1) NOT NULL,
  PRIMARY KEY (`id`),
  KEY `usage_lines_by_series` (`series_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_lines` VALUES (1,'599f1e616cf57a92edbc7597cb1adf47','vol-é','volume.size','lab','u','small',0,'integral','B-hours','1',1);
INSERT INTO `usage_lines` VALUES (2,'599f1e616cf57a92edbc7597cb1adf47','vol-é','volume.size','lab','u','small',0,'max','B','1',0);
INSERT INTO `usage_lines` VALUES (3,'0a0a002a459a2b13ab53d0d30b2d9b61','web-1','network.outgoing.bytes','p','u','small',0,'increase','GiB','1/1073741824',1);
INSERT INTO `usage_lines` VALUES (4,'599f1e616cf57a92edbc7597cb1adf47','vol-é','volume.size','lab','u','small',0,'p95','B','2',0);
CREATE TABLE `usage_pending` (
  `series_hash` varchar(32) NOT NULL,
  `month` bigint(20) NOT NULL,
  `resource_id` text NOT NULL,
  `meter` text NOT NULL,
  `since` bigint(20) NOT NULL,
  `serial` bigint(20) NOT NULL,
  PRIMARY KEY (`series_hash`,`month`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
CREATE TABLE `usage_queue` (
  `id` int(11) NOT NULL,
  `read_until` bigint(20) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_queue` VALUES (1,0);
CREATE TABLE `usage_rows` (
  `period` varchar(5) NOT NULL,
  `start` bigint(20) NOT NULL,
  `line_id` bigint(20) NOT NULL,
  `adjusts` bigint(20) NOT NULL,
  `samples` bigint(20) NOT NULL,
  `covered` bigint(20) NOT NULL,
  `amount` decimal(65,0) DEFAULT NULL,
  `weight` bigint(20) NOT NULL,
  PRIMARY KEY (`period`,`start`,`line_id`,`adjusts`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_rows` VALUES ('day',1706655600,1,0,18,0,168480000000000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('day',1706655600,2,0,18,0,20000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('day',1706655600,3,0,18,0,4572071489000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('day',1706655600,4,0,18,0,20000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('day',1706742000,1,0,6,0,60000000000000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('day',1706742000,2,0,6,0,20000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('day',1706742000,3,0,6,0,1220703125000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('day',1706742000,4,0,6,0,20000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706731200,1,0,6,0,36360000000000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706731200,2,0,6,0,10100000000000000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706731200,3,0,6,0,1694851494000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706731200,4,0,6,0,10100000000000000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706734800,1,0,6,0,60120000000000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706734800,2,0,6,0,20000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706734800,3,0,6,0,1412376245000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706734800,4,0,6,0,20000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706738400,1,0,6,0,72000000000000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706738400,2,0,6,0,20000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706738400,3,0,6,0,1464843750000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706738400,4,0,6,0,20000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706742000,1,0,6,0,60000000000000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706742000,2,0,6,0,20000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706742000,3,0,6,0,1220703125000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706742000,4,0,6,0,20000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('month',1704063600,1,0,18,0,168480000000000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('month',1704063600,2,0,18,0,20000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('month',1704063600,3,0,18,0,4572071489000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('month',1704063600,4,0,18,0,20000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('month',1706742000,1,0,6,0,60000000000000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('month',1706742000,1,1704063600,1,600000000,11970000000000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('month',1706742000,2,0,6,0,20000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('month',1706742000,2,1704063600,1,600000000,30000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('month',1706742000,3,0,6,0,1220703125000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('month',1706742000,4,0,6,0,20000000000000000000,0);
INSERT INTO `usage_rows` VALUES ('month',1706742000,4,1704063600,1,600000000,30000000000000000000,0);
CREATE TABLE `usage_set_aside` (
  `content_hash` varchar(32) NOT NULL,
  `received` bigint(20) NOT NULL,
  `reason` text NOT NULL,
  `content` longtext NOT NULL,
  PRIMARY KEY (`content_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_set_aside` VALUES ('2512b0e8be6d83c4de3e78c9eab578f4',1709467200,'it is not a sample','\"not a sample\"');
