<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE rrd SYSTEM "https://oss.oetiker.ch/rrdtool/rrdtool.dtd">
<!-- Round Robin Database Dump -->
<rrd>
	<version>0003</version>
	<step>10</step> <!-- Seconds -->
	<lastupdate>1700000224</lastupdate> <!-- 2023-11-14 22:17:04 UTC -->

	<ds>
		<name> load </name>
		<type> GAUGE </type>
		<minimal_heartbeat>900</minimal_heartbeat>
		<min>NaN</min>
		<max>NaN</max>

		<!-- PDP Status -->
		<last_ds>3.5</last_ds>
		<value>1.4000000000e+01</value>
		<unknown_sec> 0 </unknown_sec>
	</ds>

	<!-- Round Robin Archives -->
	<rra>
		<cf>AVERAGE</cf>
		<pdp_per_row>1</pdp_per_row> <!-- 10 seconds -->

		<params>
		<xff>5.0000000000e-01</xff>
		</params>
		<cdp_prep>
			<ds>
			<primary_value>1.0025000000e+01</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
		</cdp_prep>
		<database>
			<!-- 2023-11-14 22:15:50 UTC / 1700000150 --> <row><v>8.0250000000e+00</v></row>
			<!-- 2023-11-14 22:16:00 UTC / 1700000160 --> <row><v>-3.9000000000e+00</v></row>
			<!-- 2023-11-14 22:16:10 UTC / 1700000170 --> <row><v>2.9500000000e+00</v></row>
			<!-- 2023-11-14 22:16:20 UTC / 1700000180 --> <row><v>4.1500000000e+00</v></row>
			<!-- 2023-11-14 22:16:30 UTC / 1700000190 --> <row><v>4.4459459459e+00</v></row>
			<!-- 2023-11-14 22:16:40 UTC / 1700000200 --> <row><v>NaN</v></row>
			<!-- 2023-11-14 22:16:50 UTC / 1700000210 --> <row><v>1.4250000000e+00</v></row>
			<!-- 2023-11-14 22:17:00 UTC / 1700000220 --> <row><v>1.0025000000e+01</v></row>
		</database>
	</rra>
	<rra>
		<cf>HWPREDICT</cf>
		<pdp_per_row>1</pdp_per_row> <!-- 10 seconds -->

		<params>
		<hw_alpha>1.0000000000e-01</hw_alpha>
		<hw_beta>3.5000000000e-03</hw_beta>
		<dependent_rra_idx>2</dependent_rra_idx>
		</params>
		<cdp_prep>
			<ds>
			<primary_value>5.1574937919e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<intercept>5.0191833402e+00</intercept>
			<last_intercept>4.5307697537e+00</last_intercept>
			<slope>3.3665928932e-03</slope>
			<last_slope>1.6629657203e-03</last_slope>
			<nan_count>1</nan_count>
			<last_nan_count>1</last_nan_count>
			</ds>
		</cdp_prep>
		<database>
			<!-- 2023-11-14 22:15:50 UTC / 1700000150 --> <row><v>2.4882438558e+00</v></row>
			<!-- 2023-11-14 22:16:00 UTC / 1700000160 --> <row><v>5.7148595226e+00</v></row>
			<!-- 2023-11-14 22:16:10 UTC / 1700000170 --> <row><v>5.4657239060e+00</v></row>
			<!-- 2023-11-14 22:16:20 UTC / 1700000180 --> <row><v>3.3196541602e+00</v></row>
			<!-- 2023-11-14 22:16:30 UTC / 1700000190 --> <row><v>1.0255559935e+00</v></row>
			<!-- 2023-11-14 22:16:40 UTC / 1700000200 --> <row><v>2.7646089901e+00</v></row>
			<!-- 2023-11-14 22:16:50 UTC / 1700000210 --> <row><v>4.0711456858e+00</v></row>
			<!-- 2023-11-14 22:17:00 UTC / 1700000220 --> <row><v>5.1574937919e+00</v></row>
		</database>
	</rra>
	<rra>
		<cf>SEASONAL</cf>
		<pdp_per_row>1</pdp_per_row> <!-- 10 seconds -->

		<params>
		<seasonal_gamma>1.0000000000e-01</seasonal_gamma>
		<seasonal_smooth_idx>0</seasonal_smooth_idx>
		<dependent_rra_idx>1</dependent_rra_idx>
		</params>
		<cdp_prep>
			<ds>
			<primary_value>1.0631366312e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<seasonal>-9.6938233458e-01</seasonal>
			<last_seasonal>6.2506107245e-01</last_seasonal>
			<init_flag>4</init_flag>
			</ds>
		</cdp_prep>
		<database>
			<!-- 2023-11-14 22:16:20 UTC / 1700000180 --> <row><v>-9.6938233458e-01</v></row>
			<!-- 2023-11-14 22:16:30 UTC / 1700000190 --> <row><v>-3.1147940650e+00</v></row>
			<!-- 2023-11-14 22:16:40 UTC / 1700000200 --> <row><v>-2.0281952458e+00</v></row>
			<!-- 2023-11-14 22:16:50 UTC / 1700000210 --> <row><v>-9.6239174822e-01</v></row>
			<!-- 2023-11-14 22:17:00 UTC / 1700000220 --> <row><v>1.0631366312e+00</v></row>
		</database>
	</rra>
	<rra>
		<cf>DEVSEASONAL</cf>
		<pdp_per_row>1</pdp_per_row> <!-- 10 seconds -->

		<params>
		<seasonal_gamma>1.0000000000e-01</seasonal_gamma>
		<seasonal_smooth_idx>0</seasonal_smooth_idx>
		<dependent_rra_idx>1</dependent_rra_idx>
		</params>
		<cdp_prep>
			<ds>
			<primary_value>7.4431428208e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<seasonal>4.5571459538e+00</seasonal>
			<last_seasonal>7.7293246666e+00</last_seasonal>
			<init_flag>4</init_flag>
			</ds>
		</cdp_prep>
		<database>
			<!-- 2023-11-14 22:16:20 UTC / 1700000180 --> <row><v>4.5571459538e+00</v></row>
			<!-- 2023-11-14 22:16:30 UTC / 1700000190 --> <row><v>6.8175074662e+00</v></row>
			<!-- 2023-11-14 22:16:40 UTC / 1700000200 --> <row><v>2.0386426266e+00</v></row>
			<!-- 2023-11-14 22:16:50 UTC / 1700000210 --> <row><v>4.9517130771e+00</v></row>
			<!-- 2023-11-14 22:17:00 UTC / 1700000220 --> <row><v>7.4431428208e+00</v></row>
		</database>
	</rra>
	<rra>
		<cf>DEVPREDICT</cf>
		<pdp_per_row>1</pdp_per_row> <!-- 10 seconds -->

		<params>
		<dependent_rra_idx>3</dependent_rra_idx>
		</params>
		<cdp_prep>
			<ds>
			<primary_value>7.7293246666e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			</ds>
		</cdp_prep>
		<database>
			<!-- 2023-11-14 22:15:50 UTC / 1700000150 --> <row><v>1.6499633468e+00</v></row>
			<!-- 2023-11-14 22:16:00 UTC / 1700000160 --> <row><v>4.7182236439e+00</v></row>
			<!-- 2023-11-14 22:16:10 UTC / 1700000170 --> <row><v>8.3086136400e+00</v></row>
			<!-- 2023-11-14 22:16:20 UTC / 1700000180 --> <row><v>4.9712348553e+00</v></row>
			<!-- 2023-11-14 22:16:30 UTC / 1700000190 --> <row><v>7.1949649678e+00</v></row>
			<!-- 2023-11-14 22:16:40 UTC / 1700000200 --> <row><v>2.0386426266e+00</v></row>
			<!-- 2023-11-14 22:16:50 UTC / 1700000210 --> <row><v>5.2078872317e+00</v></row>
			<!-- 2023-11-14 22:17:00 UTC / 1700000220 --> <row><v>7.7293246666e+00</v></row>
		</database>
	</rra>
	<rra>
		<cf>FAILURES</cf>
		<pdp_per_row>1</pdp_per_row> <!-- 10 seconds -->

		<params>
		<delta_pos>2.0000000000e+00</delta_pos>
		<delta_neg>2.0000000000e+00</delta_neg>
		<window_len>9</window_len>
		<failure_threshold>7</failure_threshold>
		<dependent_rra_idx>3</dependent_rra_idx>
		</params>
		<cdp_prep>
			<ds>
			<primary_value>0.0000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<history>001000110</history>
			</ds>
		</cdp_prep>
		<database>
			<!-- 2023-11-14 22:16:20 UTC / 1700000180 --> <row><v>0.0000000000e+00</v></row>
			<!-- 2023-11-14 22:16:30 UTC / 1700000190 --> <row><v>0.0000000000e+00</v></row>
			<!-- 2023-11-14 22:16:40 UTC / 1700000200 --> <row><v>0.0000000000e+00</v></row>
			<!-- 2023-11-14 22:16:50 UTC / 1700000210 --> <row><v>0.0000000000e+00</v></row>
			<!-- 2023-11-14 22:17:00 UTC / 1700000220 --> <row><v>0.0000000000e+00</v></row>
		</database>
	</rra>
</rrd>
