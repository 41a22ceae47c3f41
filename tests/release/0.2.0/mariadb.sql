CREATE TABLE `agents` (
  `name_hash` varchar(32) NOT NULL,
  `name` text NOT NULL,
  `last_contact` bigint(20) NOT NULL,
  `plan_id` int(11) DEFAULT NULL,
  `up_to_date` tinyint(1) NOT NULL,
  `report` longtext NOT NULL CHECK (json_valid(`report`)),
  `serial` bigint(20) DEFAULT NULL,
  `behind_since` bigint(20) DEFAULT NULL,
  `recent` longtext DEFAULT NULL CHECK (json_valid(`recent`)),
  `running` longtext DEFAULT NULL CHECK (json_valid(`running`)),
  `seen` longtext DEFAULT NULL CHECK (json_valid(`seen`)),
  `retired` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`name_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `agents` VALUES ('b72c6517ed740f2e5295f0c780a7bdcd','node-1/tiered.compute',1709467200,2,0,'{\"shadow\": false, \"since\": \"2024-03-03T11:00:00Z\", \"stock\": {\"polls\": 28, \"calls\": 14, \"messages\": 28, \"stored_points\": 28}, \"tiered\": {\"polls\": 4, \"calls\": 2, \"messages\": 4, \"stored_points\": 28, \"stored_points_without_restoring\": 4}, \"wrong\": null, \"anomalies\": null, \"missed\": null, \"watch\": {\"state\": \"unavailable\", \"reason\": \"none of these meters comes from libvirt with qemu\", \"series\": 0, \"unwatched_meters\": []}, \"problem\": null, \"refused\": null}',14,1709467200,'{\"1709467200\": {\"stock polls\": 28, \"stock calls\": 14, \"stock messages\": 28, \"stock stored_points\": 28, \"tiered polls\": 4, \"tiered calls\": 2, \"tiered messages\": 4, \"tiered stored_points\": 28, \"tiered stored_points_without_restoring\": 4}}','{\"host\": \"node-1\", \"release\": \"0.2.0\", \"started\": 1709463600, \"tick\": 150, \"intervals\": {\"cpu\": 300}, \"groups\": [\"rack-1\"], \"keys\": [], \"sends\": true, \"watches\": false, \"heartbeat\": false, \"forced_shadow\": false, \"suspended\": false, \"refusal\": null}','[]',NULL);
CREATE TABLE `alembic_version` (
  `version_num` varchar(32) NOT NULL,
  PRIMARY KEY (`version_num`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO `alembic_version` VALUES ('0005');
CREATE TABLE `arrivals` (
  `meter_hash` varchar(32) NOT NULL,
  `at` bigint(20) NOT NULL,
  PRIMARY KEY (`meter_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
CREATE TABLE `audit` (
  `id` int(11) NOT NULL AUTO_INCREMENT,
  `at` bigint(20) NOT NULL,
  `actor` text NOT NULL,
  `action` varchar(32) NOT NULL,
  `subject` longtext NOT NULL,
  `reason` text NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=8 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `audit` VALUES (1,1709467200,'local','apply','plan 1','job 2');
INSERT INTO `audit` VALUES (2,1709467200,'local','apply','plan 2','');
INSERT INTO `audit` VALUES (3,1709467200,'local','pin','pin 11 of {\"meter\": [\"cpu\"], \"resource\": [\"web-1\"]}, every 600 s, until 2024-03-05T12:00:00Z','tuning');
INSERT INTO `audit` VALUES (4,1709467200,'local','pin','pin 12 of {\"resource\": [\"web-3\"]}, to the tier daily 19:00-22:00','');
INSERT INTO `audit` VALUES (5,1709467200,'local','incident','incident 13 of {\"resource\": [\"db-é\", \"web-1\"]}, until 2024-03-03T13:00:00Z','');
INSERT INTO `audit` VALUES (6,1709467200,'local','set mode','shadow: host *','trial');
INSERT INTO `audit` VALUES (7,1709467200,'local','set mode','live: group rack-1','');
CREATE TABLE `checks` (
  `link` varchar(32) NOT NULL,
  `at` bigint(20) NOT NULL,
  `result` longtext NOT NULL CHECK (json_valid(`result`)),
  PRIMARY KEY (`link`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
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
  `attempts` int(11) DEFAULT NULL,
  PRIMARY KEY (`id`),
  UNIQUE KEY `turn` (`turn`),
  KEY `jobs_by_state` (`state`,`lane`)
) ENGINE=InnoDB AUTO_INCREMENT=3 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `jobs` VALUES (1,'sync','profiles',NULL,'{\"sources\": [\"files\", \"inventory\"]}','done',1709467200,'local','controller:1',1709467200,1709467200,'{\"sources\": [{\"name\": \"files\", \"role\": \"other\", \"synced\": \"2024-03-03T12:00:00Z\", \"profiles\": 5, \"error\": null, \"warnings\": []}, {\"name\": \"inventory\", \"role\": \"other\", \"synced\": \"2024-03-03T12:00:00Z\", \"profiles\": 2, \"error\": null, \"warnings\": []}]}',NULL,1);
INSERT INTO `jobs` VALUES (2,'reclassify','learning',NULL,'{\"selection\": {\"meters\": [], \"resources\": [], \"projects\": [], \"tiers\": []}, \"dry_run\": false, \"apply\": true, \"fresh\": false}','done',1709467200,'local','controller:1',1709467200,1709467200,'{\"plan\": 1, \"applied\": true, \"selected\": 8, \"preview\": {\"series\": 8, \"days\": 7.0, \"sent\": 0.35320019846192013, \"wrong\": 0.0015504837509302902, \"wrong_own\": 0.0015504837509302902, \"unseen\": 0.014634146341463415, \"unseen_own\": 0.014634146341463415, \"polls\": 0.47599851153559913, \"calls\": 0.4955357142857143, \"messages\": 0.35871992061523195, \"stored_points\": 1.0, \"stored_points_without_restoring\": 0.35871992061523195, \"missed\": 0.0, \"missed_of_anomalies\": 0.0, \"missed_own\": 0.0, \"missed_of_anomalies_own\": 0.0, \"of_thinned\": {\"polls\": 0.30133134871413214, \"calls\": 0.3273809523809524, \"messages\": 0.1449598941536426, \"stored_points\": 1.0, \"stored_points_without_restoring\": 0.1449598941536426, \"missed\": 0.0, \"missed_of_anomalies\": 0.0, \"wrong\": 0.0020673116679070535, \"unseen\": 0.019769357495881382, \"sent\": 0.1376002646158935, \"missed_own\": 0.0, \"missed_of_anomalies_own\": 0.0, \"wrong_own\": 0.0020673116679070535, \"unseen_own\": 0.019769357495881382}}, \"diff\": {\"share_changed\": 1.0, \"series_changed\": 8, \"tiers_added\": [\"daily 07:00-10:00\", \"daily 13:00-16:00\", \"nightly 01:00-04:00\"], \"tiers_removed\": [], \"tiers_rescheduled\": [], \"series\": [{\"resource_id\": \"db-\\u00e9\", \"meter\": \"cpu\", \"old\": null, \"new\": {\"tier\": null, \"sampling\": \"conservative\", \"storage\": \"conservative\", \"leader\": null}, \"name\": null, \"project_id\": \"shop\", \"reason\": \"policy: its profile asks for conservative sampling\"}, {\"resource_id\": \"db-\\u00e9\", \"meter\": \"memory.usage\", \"old\": null, \"new\": {\"tier\": null, \"sampling\": \"conservative\", \"storage\": \"conservative\", \"leader\": null}, \"name\": null, \"project_id\": \"shop\", \"reason\": \"policy: its profile asks for conservative sampling\"}, {\"resource_id\": \"web-1\", \"meter\": \"cpu\", \"old\": null, \"new\": {\"tier\": \"nightly 01:00-04:00\", \"sampling\": \"tiered\", \"storage\": \"on_change\", \"leader\": null}, \"name\": null, \"project_id\": \"shop\", \"reason\": \"222.6 change points a week; it has one week to go by; the tier\'s windows cover 98% of its activity\"}, {\"resource_id\": \"web-1\", \"meter\": \"memory.usage\", \"old\": null, \"new\": {\"tier\": \"nightly 01:00-04:00\", \"sampling\": \"tiered\", \"storage\": \"follow\", \"leader\": \"cpu\"}, \"name\": null, \"project_id\": \"shop\", \"reason\": \"216.3 change points a week; it has one week to go by; the tier\'s windows cover 98% of its activity\"}, {\"resource_id\": \"web-2\", \"meter\": \"cpu\", \"old\": null, \"new\": {\"tier\": \"daily 07:00-10:00\", \"sampling\": \"tiered\", \"storage\": \"on_change\", \"leader\": null}, \"name\": null, \"project_id\": \"shop\", \"reason\": \"221.9 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\"}, {\"resource_id\": \"web-2\", \"meter\": \"memory.usage\", \"old\": null, \"new\": {\"tier\": \"daily 07:00-10:00\", \"sampling\": \"tiered\", \"storage\": \"follow\", \"leader\": \"cpu\"}, \"name\": null, \"project_id\": \"shop\", \"reason\": \"217 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\"}, {\"resource_id\": \"web-3\", \"meter\": \"cpu\", \"old\": null, \"new\": {\"tier\": \"daily 13:00-16:00\", \"sampling\": \"tiered\", \"storage\": \"on_change\", \"leader\": null}, \"name\": null, \"project_id\": \"shop\", \"reason\": \"216.3 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\"}, {\"resource_id\": \"web-3\", \"meter\": \"memory.usage\", \"old\": null, \"new\": {\"tier\": \"daily 13:00-16:00\", \"sampling\": \"tiered\", \"storage\": \"conservative\", \"leader\": null}, \"name\": null, \"project_id\": \"shop\", \"reason\": \"211.4 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\"}]}, \"kept\": [], \"unread_series\": 0, \"unread\": [], \"unmatched\": []}',NULL,1);
CREATE TABLE `missing_series` (
  `series_hash` varchar(32) NOT NULL,
  `since` bigint(20) NOT NULL,
  PRIMARY KEY (`series_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
CREATE TABLE `notification_agents` (
  `name_hash` varchar(32) NOT NULL,
  `name` text NOT NULL,
  `last_contact` bigint(20) NOT NULL,
  `running` longtext NOT NULL CHECK (json_valid(`running`)),
  `retired` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`name_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `notification_agents` VALUES ('e7299f2bc0d834b045157cc76300d957','controller/notification',1709467200,'{\"host\": \"controller\", \"release\": \"0.2.0\", \"started\": 1709463600, \"interval\": 60, \"workers\": 1, \"consumers\": 1, \"publishers\": [{\"sink\": \"meters\", \"url\": \"tiered://?to=test://\", \"feeds\": [[\"*\"]], \"loaded\": true, \"policies\": {}, \"filtered_project\": null, \"not_filling\": null}]}',NULL);
CREATE TABLE `overrides` (
  `id` int(11) NOT NULL AUTO_INCREMENT,
  `derived` tinyint(1) NOT NULL,
  `created` bigint(20) NOT NULL,
  `created_by` text NOT NULL,
  `until` bigint(20) DEFAULT NULL,
  `entry` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=14 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `overrides` VALUES (1,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"metadata\": {\"user_metadata.level\": [\"gold\"]}}, \"reason\": \"gold (profiles.yaml)\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (2,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"meter\": [\"cpu\"], \"resource\": [\"db-\\u00e9\"]}, \"reason\": \"processor time (profiles.yaml)\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (3,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"meter\": [\"network.outgoing.bytes\"]}, \"reason\": \"traffic (profiles.yaml)\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (4,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"meter\": [\"volume.size\"]}, \"reason\": \"volumes (profiles.yaml)\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (5,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"resource\": [\"db-\\u00e9\"]}, \"reason\": \"inventory inventory.yaml: critical\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (6,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"resource\": [\"db-\\u00e9\"]}, \"reason\": \"inventory: roots\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (7,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"meter\": [\"memory.usage\"], \"resource\": [\"db-\\u00e9\"]}, \"reason\": \"its profile or policy changed since it was learned\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (8,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"meter\": [\"memory.usage\"], \"resource\": [\"web-1\"]}, \"reason\": \"its profile or policy changed since it was learned\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (9,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"meter\": [\"memory.usage\"], \"resource\": [\"web-2\"]}, \"reason\": \"its profile or policy changed since it was learned\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (10,1,1709467200,'service',NULL,'{\"ground\": \"profile\", \"match\": {\"meter\": [\"memory.usage\"], \"resource\": [\"web-3\"]}, \"reason\": \"its profile or policy changed since it was learned\", \"until\": null, \"tier\": null, \"interval\": null}');
INSERT INTO `overrides` VALUES (11,0,1709467200,'local',1709640000,'{\"ground\": \"pin\", \"match\": {\"meter\": [\"cpu\"], \"resource\": [\"web-1\"]}, \"reason\": \"tuning\", \"until\": 1709640000, \"tier\": null, \"interval\": 600}');
INSERT INTO `overrides` VALUES (12,0,1709467200,'local',NULL,'{\"ground\": \"pin\", \"match\": {\"resource\": [\"web-3\"]}, \"reason\": \"\", \"until\": null, \"tier\": \"daily 19:00-22:00\", \"interval\": null}');
INSERT INTO `overrides` VALUES (13,0,1709467200,'local',1709470800,'{\"ground\": \"incident\", \"match\": {\"resource\": [\"db-\\u00e9\", \"web-1\"]}, \"reason\": \"\", \"until\": 1709470800, \"tier\": null, \"interval\": null}');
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
  `due` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`plan_id`,`series_hash`),
  KEY `plan_series_by_owner` (`plan_id`,`owner_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `plan_series` VALUES (1,'41a0a3c4e518916869a3139468ee4b65','c4719afa76fa448b5eca99e673688584','web-1','memory.usage','shop','nightly 01:00-04:00',1,'{\"resource_id\": \"web-1\", \"meter\": \"memory.usage\", \"type\": \"gauge\", \"sampling\": \"tiered\", \"tier\": \"nightly 01:00-04:00\", \"tolerance\": 114.6, \"own_tolerance\": 114.85200000000005, \"storage\": {\"rule\": \"follow\", \"deadband\": 57.3, \"keep_alive\": 7200, \"leader\": \"cpu\", \"slope\": 8.000000000000002, \"intercept\": 99.99999999999996}, \"profiles\": [\"correlation: memory.usage follows cpu\"], \"reason\": \"216.3 change points a week; it has one week to go by; the tier\'s windows cover 98% of its activity\", \"habit\": \"aaaaaaaaqaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\", \"rhythm\": \"mmmmmlmmmmmm\"}','{}',1711710000);
INSERT INTO `plan_series` VALUES (1,'434534b1d57948cf8da8edf8d77b1ad4','c4719afa76fa448b5eca99e673688584','web-1','cpu','shop','nightly 01:00-04:00',1,'{\"resource_id\": \"web-1\", \"meter\": \"cpu\", \"type\": \"cumulative\", \"sampling\": \"tiered\", \"tier\": \"nightly 01:00-04:00\", \"tolerance\": 12.45, \"own_tolerance\": 12.48299999999997, \"storage\": {\"rule\": \"on_change\", \"deadband\": 6.225, \"keep_alive\": 7200}, \"flags\": [\"independent\"], \"reason\": \"222.6 change points a week; it has one week to go by; the tier\'s windows cover 98% of its activity\", \"habit\": \"aaaaaaaaqaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\", \"rhythm\": \"mmmmmlmmmmmm\"}','{}',1711710000);
INSERT INTO `plan_series` VALUES (1,'4bf2673d3da507c963e2293c89213e86','9f11eb4e46c514454c7c520ce8cd6bca','web-3','cpu','shop','daily 13:00-16:00',1,'{\"resource_id\": \"web-3\", \"meter\": \"cpu\", \"type\": \"cumulative\", \"sampling\": \"tiered\", \"tier\": \"daily 13:00-16:00\", \"tolerance\": 12.45, \"own_tolerance\": 12.632999999999969, \"storage\": {\"rule\": \"on_change\", \"deadband\": 6.225, \"keep_alive\": 7200}, \"flags\": [\"independent\"], \"reason\": \"216.3 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\", \"habit\": \"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaaaaaaaaaaaaaa\", \"rhythm\": \"mllmmmmmmmmm\"}','{}',1710846000);
INSERT INTO `plan_series` VALUES (1,'952bb362bd50ac6f0d6a49081c66f999','9f11eb4e46c514454c7c520ce8cd6bca','web-3','memory.usage','shop','daily 13:00-16:00',1,'{\"resource_id\": \"web-3\", \"meter\": \"memory.usage\", \"type\": \"gauge\", \"sampling\": \"tiered\", \"tier\": \"daily 13:00-16:00\", \"tolerance\": 114.6, \"own_tolerance\": 116.05200000000004, \"storage\": {\"rule\": \"conservative\"}, \"flags\": [\"audited\"], \"profiles\": [\"books (profiles.yaml)\", \"correlation: memory.usage follows cpu\"], \"reason\": \"211.4 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\", \"habit\": \"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaaaaaaaaaaaaaa\", \"rhythm\": \"mmlmmmmmmmmm\"}','{}',1710846000);
INSERT INTO `plan_series` VALUES (1,'e9c88c90cb9106b9a7211a188ed40a90','3ab0fefc214d9de9056163246eed2a9e','db-é','memory.usage','shop',NULL,1,'{\"resource_id\": \"db-\\u00e9\", \"meter\": \"memory.usage\", \"type\": \"gauge\", \"sampling\": \"conservative\", \"tier\": null, \"tolerance\": 114.6, \"own_tolerance\": 114.6, \"storage\": {\"rule\": \"conservative\"}, \"flags\": [\"critical\", \"dependency_root\"], \"profiles\": [\"inventory inventory.yaml: critical\", \"inventory: roots\", \"correlation: memory.usage follows cpu\"], \"reason\": \"policy: its profile asks for conservative sampling\"}','{}',1710068400);
INSERT INTO `plan_series` VALUES (1,'eeda0867a993ddfaa6c3881cf17490a4','612f7a0edd33d5c1a7f59b38db605f5f','web-2','cpu','shop','daily 07:00-10:00',1,'{\"resource_id\": \"web-2\", \"meter\": \"cpu\", \"type\": \"cumulative\", \"sampling\": \"tiered\", \"tier\": \"daily 07:00-10:00\", \"tolerance\": 12.45, \"own_tolerance\": 12.33299999999997, \"storage\": {\"rule\": \"on_change\", \"deadband\": 6.225, \"keep_alive\": 7200}, \"flags\": [\"independent\"], \"reason\": \"221.9 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\", \"habit\": \"aaaaaaaaaaaaaaaaaaaaraaaaaaaaaaaaaaaaaaaaaaaaaaa\", \"rhythm\": \"nmmmmmmmmmmm\"}','{}',1711969200);
INSERT INTO `plan_series` VALUES (1,'ef9b19b114c76900b3b2db59b6147186','3ab0fefc214d9de9056163246eed2a9e','db-é','cpu','shop',NULL,1,'{\"resource_id\": \"db-\\u00e9\", \"meter\": \"cpu\", \"type\": \"cumulative\", \"sampling\": \"conservative\", \"tier\": null, \"tolerance\": 12.45, \"own_tolerance\": 12.45, \"storage\": {\"rule\": \"conservative\"}, \"flags\": [\"charged\", \"critical\", \"dependency_root\", \"independent\"], \"profiles\": [\"processor time (profiles.yaml)\", \"inventory inventory.yaml: critical\", \"inventory: roots\"], \"reason\": \"policy: its profile asks for conservative sampling\"}','{}',1710068400);
INSERT INTO `plan_series` VALUES (1,'ff709167e29bd7132e40fa7278fa0012','612f7a0edd33d5c1a7f59b38db605f5f','web-2','memory.usage','shop','daily 07:00-10:00',1,'{\"resource_id\": \"web-2\", \"meter\": \"memory.usage\", \"type\": \"gauge\", \"sampling\": \"tiered\", \"tier\": \"daily 07:00-10:00\", \"tolerance\": 114.6, \"own_tolerance\": 113.65200000000004, \"storage\": {\"rule\": \"follow\", \"deadband\": 57.3, \"keep_alive\": 7200, \"leader\": \"cpu\", \"slope\": 8.0, \"intercept\": 100.0}, \"profiles\": [\"correlation: memory.usage follows cpu\"], \"reason\": \"217 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\", \"habit\": \"aaaaaaaaaaaaaaaaaaaaraaaaaaaaaaaaaaaaaaaaaaaaaaa\", \"rhythm\": \"nmmmmmmmmlmm\"}','{}',1711969200);
INSERT INTO `plan_series` VALUES (2,'41a0a3c4e518916869a3139468ee4b65','c4719afa76fa448b5eca99e673688584','web-1','memory.usage','shop','nightly 01:00-04:00',1,'{\"resource_id\": \"web-1\", \"meter\": \"memory.usage\", \"type\": \"gauge\", \"sampling\": \"tiered\", \"tier\": \"nightly 01:00-04:00\", \"tolerance\": 114.6, \"own_tolerance\": 114.85200000000005, \"storage\": {\"rule\": \"follow\", \"deadband\": 57.3, \"keep_alive\": 7200, \"leader\": \"cpu\", \"slope\": 8.000000000000002, \"intercept\": 99.99999999999996}, \"profiles\": [\"correlation: memory.usage follows cpu\"], \"reason\": \"216.3 change points a week; it has one week to go by; the tier\'s windows cover 98% of its activity\", \"habit\": \"aaaaaaaaqaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\", \"rhythm\": \"mmmmmlmmmmmm\"}','{}',NULL);
INSERT INTO `plan_series` VALUES (2,'434534b1d57948cf8da8edf8d77b1ad4','c4719afa76fa448b5eca99e673688584','web-1','cpu','shop','nightly 01:00-04:00',1,'{\"resource_id\": \"web-1\", \"meter\": \"cpu\", \"type\": \"cumulative\", \"sampling\": \"tiered\", \"tier\": \"nightly 01:00-04:00\", \"tolerance\": 12.45, \"own_tolerance\": 12.48299999999997, \"storage\": {\"rule\": \"on_change\", \"deadband\": 6.225, \"keep_alive\": 7200}, \"flags\": [\"independent\"], \"reason\": \"222.6 change points a week; it has one week to go by; the tier\'s windows cover 98% of its activity\", \"habit\": \"aaaaaaaaqaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\", \"rhythm\": \"mmmmmlmmmmmm\"}','{}',NULL);
INSERT INTO `plan_series` VALUES (2,'4bf2673d3da507c963e2293c89213e86','9f11eb4e46c514454c7c520ce8cd6bca','web-3','cpu','shop','daily 13:00-16:00',1,'{\"resource_id\": \"web-3\", \"meter\": \"cpu\", \"type\": \"cumulative\", \"sampling\": \"tiered\", \"tier\": \"daily 13:00-16:00\", \"tolerance\": 12.45, \"own_tolerance\": 12.632999999999969, \"storage\": {\"rule\": \"on_change\", \"deadband\": 6.225, \"keep_alive\": 7200}, \"flags\": [\"independent\"], \"reason\": \"216.3 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\", \"habit\": \"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaaaaaaaaaaaaaa\", \"rhythm\": \"mllmmmmmmmmm\"}','{}',NULL);
INSERT INTO `plan_series` VALUES (2,'952bb362bd50ac6f0d6a49081c66f999','9f11eb4e46c514454c7c520ce8cd6bca','web-3','memory.usage','shop','daily 13:00-16:00',1,'{\"resource_id\": \"web-3\", \"meter\": \"memory.usage\", \"type\": \"gauge\", \"sampling\": \"tiered\", \"tier\": \"daily 13:00-16:00\", \"tolerance\": 114.6, \"own_tolerance\": 116.05200000000004, \"storage\": {\"rule\": \"conservative\"}, \"flags\": [\"audited\"], \"profiles\": [\"books\", \"correlation: memory.usage follows cpu\"], \"reason\": \"211.4 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\", \"habit\": \"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaaaaaaaaaaaaaa\", \"rhythm\": \"mmlmmmmmmmmm\"}','{}',NULL);
INSERT INTO `plan_series` VALUES (2,'e9c88c90cb9106b9a7211a188ed40a90','3ab0fefc214d9de9056163246eed2a9e','db-é','memory.usage','shop','daily 19:00-22:00',1,'{\"resource_id\": \"db-\\u00e9\", \"meter\": \"memory.usage\", \"type\": \"gauge\", \"sampling\": \"tiered\", \"tier\": \"daily 19:00-22:00\", \"tolerance\": 114.6, \"own_tolerance\": 114.6, \"storage\": {\"rule\": \"follow\", \"deadband\": 57.3, \"keep_alive\": 7200, \"leader\": \"cpu\", \"slope\": 8.0, \"intercept\": 100.00000000000001}, \"profiles\": [\"correlation: memory.usage follows cpu\"], \"reason\": \"224.7 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\", \"habit\": \"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaasaaa\", \"rhythm\": \"nmmmmmmmmmlm\"}','{}',NULL);
INSERT INTO `plan_series` VALUES (2,'eeda0867a993ddfaa6c3881cf17490a4','612f7a0edd33d5c1a7f59b38db605f5f','web-2','cpu','shop','daily 07:00-10:00',1,'{\"resource_id\": \"web-2\", \"meter\": \"cpu\", \"type\": \"cumulative\", \"sampling\": \"tiered\", \"tier\": \"daily 07:00-10:00\", \"tolerance\": 12.45, \"own_tolerance\": 12.33299999999997, \"storage\": {\"rule\": \"on_change\", \"deadband\": 6.225, \"keep_alive\": 7200}, \"flags\": [\"independent\"], \"reason\": \"221.9 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\", \"habit\": \"aaaaaaaaaaaaaaaaaaaaraaaaaaaaaaaaaaaaaaaaaaaaaaa\", \"rhythm\": \"nmmmmmmmmmmm\"}','{}',NULL);
INSERT INTO `plan_series` VALUES (2,'ef9b19b114c76900b3b2db59b6147186','3ab0fefc214d9de9056163246eed2a9e','db-é','cpu','shop',NULL,1,'{\"resource_id\": \"db-\\u00e9\", \"meter\": \"cpu\", \"type\": \"cumulative\", \"sampling\": \"conservative\", \"tier\": null, \"tolerance\": 12.45, \"own_tolerance\": 12.45, \"storage\": {\"rule\": \"usage\"}, \"flags\": [\"charged\", \"independent\"], \"profiles\": [\"processor time\"], \"reason\": \"policy: its profile asks for conservative sampling\"}','{}',NULL);
INSERT INTO `plan_series` VALUES (2,'ff709167e29bd7132e40fa7278fa0012','612f7a0edd33d5c1a7f59b38db605f5f','web-2','memory.usage','shop','daily 07:00-10:00',1,'{\"resource_id\": \"web-2\", \"meter\": \"memory.usage\", \"type\": \"gauge\", \"sampling\": \"tiered\", \"tier\": \"daily 07:00-10:00\", \"tolerance\": 114.6, \"own_tolerance\": 113.65200000000004, \"storage\": {\"rule\": \"follow\", \"deadband\": 57.3, \"keep_alive\": 7200, \"leader\": \"cpu\", \"slope\": 8.0, \"intercept\": 100.0}, \"profiles\": [\"correlation: memory.usage follows cpu\"], \"reason\": \"217 change points a week; it has one week to go by; the tier\'s windows cover 97% of its activity\", \"habit\": \"aaaaaaaaaaaaaaaaaaaaraaaaaaaaaaaaaaaaaaaaaaaaaaa\", \"rhythm\": \"nmmmmmmmmlmm\"}','{}',NULL);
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
  `outdated` longtext DEFAULT NULL,
  `outline` longtext DEFAULT NULL CHECK (json_valid(`outline`)),
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=3 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `plans` VALUES (1,1709467200,'job 2, for local',NULL,'{\"format\": 1, \"learned\": {\"first\": \"2024-02-22T12:00:00Z\", \"last\": \"2024-03-03T11:55:00Z\", \"method\": \"similarity\", \"preset\": \"preset\", \"budget\": 0.3}, \"expires\": null, \"time_zone\": \"Europe/Amsterdam\", \"tick\": 300, \"tuning\": {\"slot\": 1800, \"threshold\": 0.00076, \"allowance\": 0.12639, \"short_memory\": 600, \"long_memory\": 7200, \"drift_memory\": 86400, \"weights\": {\"base\": -11.96, \"last_step\": 0.28, \"short\": 0.44, \"long\": 0.41, \"lasting\": 0.19, \"coupling\": 0.2, \"departure\": 0.15, \"wait\": 0.79, \"habit\": 0.32, \"rhythm\": 0.81, \"siblings\": 0.5}, \"appetites\": [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]}, \"rulebook\": null, \"watch\": {\"keep_alive\": 7200, \"meters\": [{\"meter\": \"cpu\", \"type\": \"cumulative\", \"tolerance\": 12.45}, {\"meter\": \"memory.usage\", \"type\": \"gauge\", \"tolerance\": 114.6}]}, \"tiers\": [{\"name\": \"daily 13:00-16:00\", \"floor\": 5400, \"keep_alive\": 7200, \"windows\": [{\"days\": [\"mon\", \"tue\", \"wed\", \"thu\", \"fri\", \"sat\", \"sun\"], \"start\": \"13:00\", \"end\": \"16:00\", \"interval\": 300}]}, {\"name\": \"daily 07:00-10:00\", \"floor\": 5400, \"keep_alive\": 7200, \"windows\": [{\"days\": [\"mon\", \"tue\", \"wed\", \"thu\", \"fri\", \"sat\", \"sun\"], \"start\": \"07:00\", \"end\": \"10:00\", \"interval\": 300}]}, {\"name\": \"nightly 01:00-04:00\", \"floor\": 5400, \"keep_alive\": 7200, \"windows\": [{\"days\": [\"mon\", \"tue\", \"wed\", \"thu\", \"fri\", \"sat\", \"sun\"], \"start\": \"01:00\", \"end\": \"04:00\", \"interval\": 300}]}]}',8,3,'{\"series\": 8, \"days\": 7.0, \"sent\": 0.35320019846192013, \"wrong\": 0.0015504837509302902, \"wrong_own\": 0.0015504837509302902, \"unseen\": 0.014634146341463415, \"unseen_own\": 0.014634146341463415, \"polls\": 0.47599851153559913, \"calls\": 0.4955357142857143, \"messages\": 0.35871992061523195, \"stored_points\": 1.0, \"stored_points_without_restoring\": 0.35871992061523195, \"missed\": 0.0, \"missed_of_anomalies\": 0.0, \"missed_own\": 0.0, \"missed_of_anomalies_own\": 0.0, \"of_thinned\": {\"polls\": 0.30133134871413214, \"calls\": 0.3273809523809524, \"messages\": 0.1449598941536426, \"stored_points\": 1.0, \"stored_points_without_restoring\": 0.1449598941536426, \"missed\": 0.0, \"missed_of_anomalies\": 0.0, \"wrong\": 0.0020673116679070535, \"unseen\": 0.019769357495881382, \"sent\": 0.1376002646158935, \"missed_own\": 0.0, \"missed_of_anomalies_own\": 0.0, \"wrong_own\": 0.0020673116679070535, \"unseen_own\": 0.019769357495881382}}','{\"format\": 1, \"profiles\": [{\"name\": \"correlation: memory.usage follows cpu\", \"selector\": {\"meter\": [\"memory.usage\"], \"resource\": [\"db-\\u00e9\", \"web-1\", \"web-2\", \"web-3\"], \"project\": [], \"metadata\": {}}, \"flags\": {\"independent\": false}}], \"dependencies\": [], \"correlations\": [{\"leader\": \"cpu\", \"follower\": \"memory.usage\", \"selector\": {\"meter\": [], \"resource\": [\"db-\\u00e9\", \"web-1\", \"web-2\", \"web-3\"], \"project\": [], \"metadata\": {}}}], \"charges\": [], \"warnings\": []}',1709467200,'local',NULL,'{\"ca22112f4e2f66cb25cbb654f367a2725941a2472f9e6ed4a9b5ff1854d8ef98\": []}',NULL);
INSERT INTO `plans` VALUES (2,1709467200,'plan.json',1,'{\"format\": 1, \"learned\": {\"first\": \"2024-02-22T12:00:00Z\", \"last\": \"2024-03-03T11:55:00Z\", \"method\": \"similarity\", \"preset\": \"preset\", \"budget\": 0.3}, \"expires\": null, \"time_zone\": \"Europe/Amsterdam\", \"tick\": 300, \"tuning\": {\"slot\": 1800, \"threshold\": 0.000683, \"allowance\": 0.12639, \"short_memory\": 600, \"long_memory\": 7200, \"drift_memory\": 86400, \"weights\": {\"base\": -11.84, \"last_step\": 0.29, \"short\": 0.44, \"long\": 0.41, \"lasting\": 0.19, \"coupling\": 0.18, \"departure\": 0.14, \"wait\": 0.79, \"habit\": 0.32, \"rhythm\": 0.81, \"siblings\": 0.5}, \"appetites\": [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]}, \"rulebook\": null, \"watch\": {\"keep_alive\": 7200, \"meters\": [{\"meter\": \"cpu\", \"type\": \"cumulative\", \"tolerance\": 12.45}, {\"meter\": \"memory.usage\", \"type\": \"gauge\", \"tolerance\": 114.6}]}, \"tiers\": [{\"name\": \"daily 19:00-22:00\", \"floor\": 5400, \"keep_alive\": 7200, \"windows\": [{\"days\": [\"mon\", \"tue\", \"wed\", \"thu\", \"fri\", \"sat\", \"sun\"], \"start\": \"19:00\", \"end\": \"22:00\", \"interval\": 300}]}, {\"name\": \"daily 13:00-16:00\", \"floor\": 5400, \"keep_alive\": 7200, \"windows\": [{\"days\": [\"mon\", \"tue\", \"wed\", \"thu\", \"fri\", \"sat\", \"sun\"], \"start\": \"13:00\", \"end\": \"16:00\", \"interval\": 300}]}, {\"name\": \"daily 07:00-10:00\", \"floor\": 5400, \"keep_alive\": 7200, \"windows\": [{\"days\": [\"mon\", \"tue\", \"wed\", \"thu\", \"fri\", \"sat\", \"sun\"], \"start\": \"07:00\", \"end\": \"10:00\", \"interval\": 300}]}, {\"name\": \"nightly 01:00-04:00\", \"floor\": 5400, \"keep_alive\": 7200, \"windows\": [{\"days\": [\"mon\", \"tue\", \"wed\", \"thu\", \"fri\", \"sat\", \"sun\"], \"start\": \"01:00\", \"end\": \"04:00\", \"interval\": 300}]}]}',8,4,NULL,NULL,1709467200,'local',1,'{\"0daa7bc81d0b5f591d933e86b5d22a57d6c011a484f7c10d22e6533f44dde880\": [\"{\\\"ground\\\": \\\"profile\\\", \\\"match\\\": {\\\"meter\\\": [\\\"memory.usage\\\"], \\\"resource\\\": [\\\"web-1\\\"]}, \\\"reason\\\": \\\"its profile or policy changed since it was learned\\\", \\\"until\\\": null, \\\"tier\\\": null, \\\"interval\\\": null}\", \"{\\\"ground\\\": \\\"profile\\\", \\\"match\\\": {\\\"meter\\\": [\\\"memory.usage\\\"], \\\"resource\\\": [\\\"web-3\\\"]}, \\\"reason\\\": \\\"its profile or policy changed since it was learned\\\", \\\"until\\\": null, \\\"tier\\\": null, \\\"interval\\\": null}\", \"{\\\"ground\\\": \\\"profile\\\", \\\"match\\\": {\\\"meter\\\": [\\\"memory.usage\\\"], \\\"resource\\\": [\\\"db-\\\\u00e9\\\"]}, \\\"reason\\\": \\\"its profile or policy changed since it was learned\\\", \\\"until\\\": null, \\\"tier\\\": null, \\\"interval\\\": null}\", \"{\\\"ground\\\": \\\"profile\\\", \\\"match\\\": {\\\"meter\\\": [\\\"memory.usage\\\"], \\\"resource\\\": [\\\"web-2\\\"]}, \\\"reason\\\": \\\"its profile or policy changed since it was learned\\\", \\\"until\\\": null, \\\"tier\\\": null, \\\"interval\\\": null}\"]}',NULL);
CREATE TABLE `poll_records` (
  `name_hash` varchar(32) NOT NULL,
  `first_ms` bigint(20) NOT NULL,
  `last` bigint(20) NOT NULL,
  `packed` longtext NOT NULL,
  PRIMARY KEY (`name_hash`,`first_ms`),
  KEY `poll_records_by_time` (`last`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `poll_records` VALUES ('b72c6517ed740f2e5295f0c780a7bdcd',1709465400250,1709466901,'eJyrVirJzE0tVrJSiDY0N7A0MTM1MTDQMzLVUYByzVG4ZgaoXGNUrhkq1xLMjdVRUCrIz8lJTQHaUq1UnpqkawhmGZuBrFVKLihViq0FKgLJGIFljExQZVKSdGNKDQxSLcGyBkiStbUA1isu6A==');
CREATE TABLE `savings` (
  `day` bigint(20) NOT NULL,
  `shadow` tinyint(1) NOT NULL,
  `first` bigint(20) NOT NULL,
  `last` bigint(20) NOT NULL,
  `stock_samples` double NOT NULL,
  `stock_polls` double NOT NULL,
  `stock_calls` double NOT NULL,
  `samples` double NOT NULL,
  `polls` double NOT NULL,
  `calls` double NOT NULL,
  `wrong_fleet` double NOT NULL,
  `wrong_own` double NOT NULL,
  PRIMARY KEY (`day`,`shadow`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `savings` VALUES (1709424000,0,1709467200,1709467200,28,28,14,4,4,2,0,0);
CREATE TABLE `sessions` (
  `cookie_hash` varchar(32) NOT NULL,
  `until` bigint(20) NOT NULL,
  PRIMARY KEY (`cookie_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
CREATE TABLE `sign_ins` (
  `id` int(11) NOT NULL AUTO_INCREMENT,
  `at` bigint(20) NOT NULL,
  `account_hash` varchar(32) NOT NULL,
  `address_hash` varchar(32) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
CREATE TABLE `sources` (
  `name` varchar(128) NOT NULL,
  `answer` longtext DEFAULT NULL,
  `synced` bigint(20) DEFAULT NULL,
  `error` text DEFAULT NULL,
  `role` varchar(32) DEFAULT NULL,
  `due` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `sources` VALUES ('files','{\"format\": 1, \"profiles\": [{\"name\": \"gold (profiles.yaml)\", \"selector\": {\"meter\": [], \"resource\": [], \"project\": [], \"metadata\": {\"user_metadata.level\": [\"gold\"]}}, \"flags\": {\"critical\": true}}, {\"name\": \"books (profiles.yaml)\", \"selector\": {\"meter\": [\"memory.*\"], \"resource\": [\"web-3\"], \"project\": [\"shop\"], \"metadata\": {}}, \"flags\": {\"audited\": true}}, {\"name\": \"traffic (profiles.yaml)\", \"selector\": {\"meter\": [\"network.outgoing.bytes\"], \"resource\": [], \"project\": [], \"metadata\": {}}, \"flags\": {\"charged\": true}}, {\"name\": \"volumes (profiles.yaml)\", \"selector\": {\"meter\": [\"volume.size\"], \"resource\": [], \"project\": [], \"metadata\": {}}, \"flags\": {\"charged\": true, \"raw_evidence\": true}}, {\"name\": \"processor time (profiles.yaml)\", \"selector\": {\"meter\": [\"cpu\"], \"resource\": [\"db-\\u00e9\"], \"project\": [], \"metadata\": {}}, \"flags\": {\"charged\": true}}], \"dependencies\": [], \"correlations\": [], \"charges\": [{\"selector\": {\"meter\": [\"network.outgoing.bytes\"], \"resource\": [], \"project\": [], \"metadata\": {}}, \"calculation\": \"increase\", \"unit\": \"GiB\", \"factor\": null, \"metadata\": []}, {\"selector\": {\"meter\": [\"volume.size\"], \"resource\": [], \"project\": [], \"metadata\": {}}, \"calculation\": \"integral\", \"unit\": \"\", \"factor\": null, \"metadata\": []}, {\"selector\": {\"meter\": [\"volume.size\"], \"resource\": [], \"project\": [], \"metadata\": {}}, \"calculation\": \"max\", \"unit\": \"\", \"factor\": null, \"metadata\": []}, {\"selector\": {\"meter\": [\"volume.size\"], \"resource\": [], \"project\": [], \"metadata\": {}}, \"calculation\": \"p95\", \"unit\": \"\", \"factor\": \"2\", \"metadata\": []}, {\"selector\": {\"meter\": [\"cpu\"], \"resource\": [\"db-\\u00e9\"], \"project\": [], \"metadata\": {}}, \"calculation\": \"increase\", \"unit\": \"\", \"factor\": null, \"metadata\": []}], \"warnings\": []}',1709467200,NULL,'other',1709467320);
INSERT INTO `sources` VALUES ('inventory','{\"format\": 1, \"profiles\": [{\"name\": \"inventory inventory.yaml: critical\", \"selector\": {\"meter\": [], \"resource\": [\"db-\\u00e9\"], \"project\": [], \"metadata\": {}}, \"flags\": {\"critical\": true}}, {\"name\": \"inventory: roots\", \"selector\": {\"meter\": [], \"resource\": [\"db-\\u00e9\"], \"project\": [], \"metadata\": {}}, \"flags\": {\"dependency_root\": true}}], \"dependencies\": [{\"dependent\": \"web-1\", \"depends_on\": \"db-\\u00e9\"}], \"correlations\": [], \"charges\": [], \"warnings\": []}',1709467200,NULL,'other',1709467800);
CREATE TABLE `state` (
  `id` int(11) NOT NULL,
  `active_plan` int(11) DEFAULT NULL,
  `suspended` tinyint(1) NOT NULL,
  `serial` bigint(20) NOT NULL,
  `announced` bigint(20) NOT NULL,
  `signing_key` text NOT NULL,
  `suspended_at` bigint(20) DEFAULT NULL,
  `hold` text DEFAULT NULL,
  `modes` longtext DEFAULT NULL CHECK (json_valid(`modes`)),
  `rotations` longtext DEFAULT NULL CHECK (json_valid(`rotations`)),
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `state` VALUES (1,2,0,14,0,'AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=',NULL,NULL,'[{\"by\": \"host\", \"glob\": \"*\", \"mode\": \"shadow\"}, {\"by\": \"group\", \"glob\": \"rack-1\", \"mode\": \"live\"}]',NULL);
CREATE TABLE `usage_blocks` (
  `series_hash` varchar(32) NOT NULL,
  `day` bigint(20) NOT NULL,
  `packed` longblob NOT NULL,
  PRIMARY KEY (`series_hash`,`day`),
  KEY `usage_blocks_by_day` (`day`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_blocks` VALUES ('0a0a002a459a2b13ab53d0d30b2d9b61',1706659200,0x7801E552CB6AC4300CFC979C0D9564BD7CEDA51F91E410962D2C644BE936FDFE4EB285A4F4547AAC1D146546523C66FABEEBFB7EE82E2FA7B7F3743B0F5D19BAA7CBE3F6E607A6A8A19CA243378EA512813E2DD7659EDE2F1FF7EAD7AD76D9E2ED3ACDF3964D88CFD37C3B7F8B6BFB3ABB1FD7E727FFB2CC3398B1034FE5571B1D1CE45159E86B15FF0FD92A9C4D9AB0913A79AAB7F0B26399AD0A96ED987170B4D0D003A6A612D8F580457554B5901D73E22682897CC02AB1B7D4A00366A90CFB703B60E9EE9ACD73C782B5B1A8701C30AD6CADA91F74040A098761833144155F0E4D9A29C96254A2AE5332AC40BF81835B598482E0098857FC596BA01246499C1679E1662B0BA31461E8DC1AF7F1403DCDD43116177DF7ED9FE3387E0204C7C710);
INSERT INTO `usage_blocks` VALUES ('599f1e616cf57a92edbc7597cb1adf47',1706659200,0x7801DD53CB0EC22010FC17CEAB595ADBC66B7F03386082D58456D396C4CF77599A6A131335F1A002190666790DA094504A6971EC46D7F4D66B015AD4ABC329F40373A985010A68ED25698BDEF3B6B8EBCD28D6408E48733436348E356F775C07C6A1B53EAD62A9BDB77E70138E7D701087D624285AD42CE414DA05EF493102BE6BDFB2C2B2DA64C867FFC5033C331ED975BA15A43B929011BE98690CBB93CB680F27286746AF25A5F86E267653FF84450B702D81A120FFE6C6239621BC5368F2F45B3E81C65C01DF160B6D);
CREATE TABLE `usage_closings` (
  `month` bigint(20) NOT NULL,
  `closed` bigint(20) NOT NULL,
  `closed_by` text NOT NULL,
  `checksum` varchar(64) NOT NULL,
  `forced_past` longtext NOT NULL CHECK (json_valid(`forced_past`)),
  PRIMARY KEY (`month`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_closings` VALUES (1704063600,1709467200,'local','50b95a87bc4331422dca8144be221533f8075d55f94e9d6d52ba42db70e22866','[\"the queue has been read by no consumer yet\", \"usage with no project has 1 sample set aside\", \"project lab has 1 series marked gap\", \"project p has 1 series marked gap\"]');
CREATE TABLE `usage_corrections` (
  `id` bigint(20) NOT NULL,
  `made` bigint(20) NOT NULL,
  `made_by` text NOT NULL,
  `kind` text NOT NULL,
  `reason` text NOT NULL,
  `details` longtext NOT NULL CHECK (json_valid(`details`)),
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_corrections` VALUES (1,1709467200,'local','void','wrong','{\"resource_id\": \"vol-\\u00e9\", \"meter\": \"volume.size\", \"time\": \"2024-01-31T20:20:00Z\", \"values\": [10.1]}');
INSERT INTO `usage_corrections` VALUES (2,1709467200,'local','end','deleted','{\"resource_id\": \"vol-\\u00e9\", \"time\": \"2024-02-01T00:00:00Z\"}');
INSERT INTO `usage_corrections` VALUES (3,1709467200,'local','credit','outage','{\"month\": \"2024-01\", \"project_id\": \"lab\", \"resource_id\": \"\", \"meter\": \"volume.size\", \"unit\": \"B\", \"quantity\": \"1.5\"}');
CREATE TABLE `usage_events` (
  `owner_hash` varchar(32) NOT NULL,
  `kind` varchar(8) NOT NULL,
  `time` bigint(20) NOT NULL,
  `state` varchar(8) NOT NULL,
  `closed_until` bigint(20) NOT NULL,
  PRIMARY KEY (`owner_hash`,`kind`,`time`,`state`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_events` VALUES ('d8303c9c9d90510c76a0621b12543a1c','deleted',1706745600000000,'',0);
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
INSERT INTO `usage_inbox` VALUES (4,1,1,1706733300,0x7801558ED10EC2200C45FFA5CFCC30892E7BDD6F141E30A97349B799B11AE3D75BC00747424BEFB970414478ADDC78B1967A307990994E69FA10983604A30644F4302D3B8D5B640FC6C3D03C56D95239B71ED4E5618EEFCA0EEAB3BFFCA967F506E3ACD537C6282315C6F156BA949AE6C83525EA7C8F9CE857F74DC8E4AB8302D4D070C0D5BA08B392903F6575B79DBD76CE69665D2A7559574B085F73EB4BF1);
INSERT INTO `usage_inbox` VALUES (5,10,1,1706745600,0x7801558DC10E83200C86DFA567E6400576DE650F011CD0304386B808CCECED5771179BF46FCBFF952AA56073C3850181E8F2B6ACAF6629795A7C9C9AE19B5D02C28C218829A534F838AECE26A7816878F87BADECCAA8EC64CF6E6DAF01E98E52B4C7329760B3FF1CF4BBB2A56A9A6D08B5B3A84F1B923BE9BEBEFFADF0B23939071B4B08E818409F62324985ECB9A0FFC027C168C719172DC70151637EFA44472A);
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
  `first_rules_until` bigint(20) DEFAULT NULL,
  `indexed` tinyint(1) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_ledger` VALUES (1,'Europe/Amsterdam',5,1706742000,0,0,0,0,0,0,1);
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
  `metadata` longtext DEFAULT NULL CHECK (json_valid(`metadata`)),
  PRIMARY KEY (`id`),
  KEY `usage_lines_by_series` (`series_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_lines` VALUES (1,'599f1e616cf57a92edbc7597cb1adf47','vol-é','volume.size','lab','u','small',0,'integral','B-hours','1',1,NULL);
INSERT INTO `usage_lines` VALUES (2,'599f1e616cf57a92edbc7597cb1adf47','vol-é','volume.size','lab','u','small',0,'max','B','1',0,NULL);
INSERT INTO `usage_lines` VALUES (3,'0a0a002a459a2b13ab53d0d30b2d9b61','web-1','network.outgoing.bytes','p','u','small',0,'increase','GiB','1/1073741824',1,NULL);
INSERT INTO `usage_lines` VALUES (4,'599f1e616cf57a92edbc7597cb1adf47','vol-é','volume.size','lab','u','small',0,'p95','B','2',0,NULL);
INSERT INTO `usage_lines` VALUES (5,'f6b078a529a78448e624b154574b20f6','','volume.size','lab','','',0,'credit','B','1',1,NULL);
CREATE TABLE `usage_meters` (
  `meter_hash` varchar(32) NOT NULL,
  `meter` text NOT NULL,
  PRIMARY KEY (`meter_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_meters` VALUES ('89d2aa0b050d54a36c39a62cb7f1e0b0','volume.size');
INSERT INTO `usage_meters` VALUES ('ad3cf9b330ae7b833bb5e4c4ae3a00ba','network.outgoing.bytes');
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
  `lifetime` bigint(20) DEFAULT NULL,
  `marks` int(11) DEFAULT NULL,
  PRIMARY KEY (`period`,`start`,`line_id`,`adjusts`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_rows` VALUES ('day',1706655600,1,0,17,0,168480000000000000000000000000,0,10800000000,1);
INSERT INTO `usage_rows` VALUES ('day',1706655600,2,0,17,0,20000000000000000000,0,10800000000,1);
INSERT INTO `usage_rows` VALUES ('day',1706655600,3,0,18,1,4572071489000000000000000000,0,10800000000,1);
INSERT INTO `usage_rows` VALUES ('day',1706655600,4,0,17,0,20000000000000000000,0,10800000000,1);
INSERT INTO `usage_rows` VALUES ('day',1706742000,1,0,6,0,72000000000000000000000000000,0,3600000000,0);
INSERT INTO `usage_rows` VALUES ('day',1706742000,2,0,6,0,20000000000000000000,0,3600000000,0);
INSERT INTO `usage_rows` VALUES ('day',1706742000,3,0,6,0,1220703125000000000000000000,0,3000000000,0);
INSERT INTO `usage_rows` VALUES ('day',1706742000,4,0,6,0,20000000000000000000,0,3600000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706731200,1,0,5,0,36360000000000000000000000000,0,3600000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706731200,2,0,5,0,10100000000000000000,0,3600000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706731200,3,0,6,0,1694851494000000000000000000,0,3600000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706731200,4,0,5,0,10100000000000000000,0,3600000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706734800,1,0,6,0,60120000000000000000000000000,0,3600000000,1);
INSERT INTO `usage_rows` VALUES ('hour',1706734800,2,0,6,0,20000000000000000000,0,3600000000,1);
INSERT INTO `usage_rows` VALUES ('hour',1706734800,3,0,6,1,1412376245000000000000000000,0,3600000000,1);
INSERT INTO `usage_rows` VALUES ('hour',1706734800,4,0,6,0,20000000000000000000,0,3600000000,1);
INSERT INTO `usage_rows` VALUES ('hour',1706738400,1,0,6,0,72000000000000000000000000000,0,3600000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706738400,2,0,6,0,20000000000000000000,0,3600000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706738400,3,0,6,0,1464843750000000000000000000,0,3600000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706738400,4,0,6,0,20000000000000000000,0,3600000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706742000,1,0,6,0,72000000000000000000000000000,0,3600000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706742000,2,0,6,0,20000000000000000000,0,3600000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706742000,3,0,6,0,1220703125000000000000000000,0,3000000000,0);
INSERT INTO `usage_rows` VALUES ('hour',1706742000,4,0,6,0,20000000000000000000,0,3600000000,0);
INSERT INTO `usage_rows` VALUES ('month',1704063600,1,0,17,0,168480000000000000000000000000,0,10800000000,1);
INSERT INTO `usage_rows` VALUES ('month',1704063600,2,0,17,0,20000000000000000000,0,10800000000,1);
INSERT INTO `usage_rows` VALUES ('month',1704063600,3,0,18,1,4572071489000000000000000000,0,10800000000,1);
INSERT INTO `usage_rows` VALUES ('month',1704063600,4,0,17,0,20000000000000000000,0,10800000000,1);
INSERT INTO `usage_rows` VALUES ('month',1704063600,5,1704063600,0,0,-1500000000000000000,0,NULL,0);
INSERT INTO `usage_rows` VALUES ('month',1706742000,1,0,6,0,72000000000000000000000000000,0,3600000000,0);
INSERT INTO `usage_rows` VALUES ('month',1706742000,2,0,6,0,20000000000000000000,0,3600000000,0);
INSERT INTO `usage_rows` VALUES ('month',1706742000,2,1704063600,1,300000000,30000000000000000000,0,NULL,1);
INSERT INTO `usage_rows` VALUES ('month',1706742000,3,0,6,0,1220703125000000000000000000,0,3000000000,0);
INSERT INTO `usage_rows` VALUES ('month',1706742000,4,0,6,0,20000000000000000000,0,3600000000,0);
INSERT INTO `usage_rows` VALUES ('month',1706742000,4,1704063600,1,300000000,30000000000000000000,0,NULL,1);
CREATE TABLE `usage_series` (
  `series_hash` varchar(32) NOT NULL,
  `owner_hash` varchar(32) NOT NULL,
  `resource_id` text NOT NULL,
  `meter` text NOT NULL,
  `since` bigint(20) NOT NULL,
  `until` bigint(20) NOT NULL,
  `horizon` bigint(20) NOT NULL,
  `due` bigint(20) DEFAULT NULL,
  `stale` bigint(20) DEFAULT NULL,
  `rework` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`series_hash`),
  KEY `usage_series_by_owner` (`owner_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_series` VALUES ('0a0a002a459a2b13ab53d0d30b2d9b61','c4719afa76fa448b5eca99e673688584','web-1','network.outgoing.bytes',1706659200,1706745600,1709467200,NULL,NULL,NULL);
INSERT INTO `usage_series` VALUES ('599f1e616cf57a92edbc7597cb1adf47','d8303c9c9d90510c76a0621b12543a1c','vol-é','volume.size',1706659200,1706745600,1709467200,NULL,NULL,NULL);
CREATE TABLE `usage_set_aside` (
  `content_hash` varchar(32) NOT NULL,
  `received` bigint(20) NOT NULL,
  `reason` text NOT NULL,
  `content` longtext NOT NULL,
  `project_id` text DEFAULT NULL,
  `time` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`content_hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `usage_set_aside` VALUES ('2512b0e8be6d83c4de3e78c9eab578f4',1709467200,'it is not a sample','\"not a sample\"','',NULL);
