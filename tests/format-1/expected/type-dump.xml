<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE rrd SYSTEM "https://oss.oetiker.ch/rrdtool/rrdtool.dtd">
<!-- Round Robin Database Dump -->
<rrd>
	<version>0005</version>
	<step>10</step> <!-- Seconds -->
	<lastupdate>1700000224</lastupdate> <!-- 2023-11-14 22:17:04 UTC -->

	<ds>
		<name> gauge </name>
		<type> GAUGE </type>
		<minimal_heartbeat>60</minimal_heartbeat>
		<min>-5.0000000000e+01</min>
		<max>5.0000000000e+01</max>

		<!-- PDP Status -->
		<last_ds>3.5</last_ds>
		<value>1.4000000000e+01</value>
		<unknown_sec> 0 </unknown_sec>
	</ds>

	<ds>
		<name> counter </name>
		<type> COUNTER </type>
		<minimal_heartbeat>900</minimal_heartbeat>
		<min>NaN</min>
		<max>NaN</max>

		<!-- PDP Status -->
		<last_ds>124</last_ds>
		<value>3.7333333333e+01</value>
		<unknown_sec> 0 </unknown_sec>
	</ds>

	<ds>
		<name> derive </name>
		<type> DERIVE </type>
		<minimal_heartbeat>900</minimal_heartbeat>
		<min>NaN</min>
		<max>NaN</max>

		<!-- PDP Status -->
		<last_ds>12</last_ds>
		<value>6.5185185185e+00</value>
		<unknown_sec> 0 </unknown_sec>
	</ds>

	<ds>
		<name> dcounter </name>
		<type> DCOUNTER </type>
		<minimal_heartbeat>900</minimal_heartbeat>
		<min>NaN</min>
		<max>NaN</max>

		<!-- PDP Status -->
		<last_ds>48.0</last_ds>
		<value>8.8888888889e-01</value>
		<unknown_sec> 0 </unknown_sec>
	</ds>

	<ds>
		<name> dderive </name>
		<type> DDERIVE </type>
		<minimal_heartbeat>900</minimal_heartbeat>
		<min>NaN</min>
		<max>NaN</max>

		<!-- PDP Status -->
		<last_ds>0.25</last_ds>
		<value>7.4074074074e-02</value>
		<unknown_sec> 0 </unknown_sec>
	</ds>

	<ds>
		<name> absolute </name>
		<type> ABSOLUTE </type>
		<minimal_heartbeat>900</minimal_heartbeat>
		<min>NaN</min>
		<max>NaN</max>

		<!-- PDP Status -->
		<last_ds>32</last_ds>
		<value>1.8962962963e+01</value>
		<unknown_sec> 0 </unknown_sec>
	</ds>

	<ds>
		<name> compute </name>
		<type> COMPUTE </type>
		<cdef> gauge,derive,+ </cdef>

		<!-- PDP Status -->
		<last_ds>U</last_ds>
		<value>NaN</value>
		<unknown_sec> 4 </unknown_sec>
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
			<ds>
			<primary_value>8.6666666667e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>-1.5185185185e-01</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>2.1111111111e-01</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>1.7592592593e-02</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>4.4037037037e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>9.8731481481e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
		</cdp_prep>
		<database>
			<!-- 2023-11-14 22:15:10 UTC / 1700000110 --> <row><v>2.1500000000e+00</v><v>4.2814814815e+00</v><v>3.7432950192e-01</v><v>2.1417624521e-01</v><v>-2.7410600255e-02</v><v>2.2121328225e+00</v><v>2.5243295019e+00</v></row>
			<!-- 2023-11-14 22:15:20 UTC / 1700000120 --> <row><v>3.3500000000e+00</v><v>4.6074074074e+00</v><v>-6.5555555556e-01</v><v>2.1111111111e-01</v><v>1.7592592593e-02</v><v>2.3740740741e+00</v><v>2.6944444444e+00</v></row>
			<!-- 2023-11-14 22:15:30 UTC / 1700000130 --> <row><v>1.0900000000e+01</v><v>5.1524904215e+00</v><v>6.4674329502e-01</v><v>2.1609195402e-01</v><v>1.8007662835e-02</v><v>2.6482758621e+00</v><v>1.1546743295e+01</v></row>
			<!-- 2023-11-14 22:15:40 UTC / 1700000140 --> <row><v>-5.7500000000e-01</v><v>5.5586206897e+00</v><v>8.3103448276e-01</v><v>2.1724137931e-01</v><v>-4.4396551724e-02</v><v>2.8517241379e+00</v><v>2.5603448276e-01</v></row>
			<!-- 2023-11-14 22:15:50 UTC / 1700000150 --> <row><v>8.0250000000e+00</v><v>5.8518518519e+00</v><v>-8.4444444444e-01</v><v>2.1111111111e-01</v><v>1.7592592593e-02</v><v>2.9962962963e+00</v><v>7.1805555556e+00</v></row>
			<!-- 2023-11-14 22:16:00 UTC / 1700000160 --> <row><v>-3.9000000000e+00</v><v>6.2722860792e+00</v><v>5.5478927203e-01</v><v>2.1302681992e-01</v><v>1.7752234994e-02</v><v>3.2071519796e+00</v><v>-3.3452107280e+00</v></row>
			<!-- 2023-11-14 22:16:10 UTC / 1700000170 --> <row><v>2.9500000000e+00</v><v>6.8275862069e+00</v><v>-5.7586206897e-01</v><v>2.1724137931e-01</v><v>8.6206896552e-04</v><v>3.4862068966e+00</v><v>2.3741379310e+00</v></row>
			<!-- 2023-11-14 22:16:20 UTC / 1700000180 --> <row><v>4.1500000000e+00</v><v>7.1371647510e+00</v><v>3.3959131545e-01</v><v>2.1417624521e-01</v><v>-2.7410600255e-02</v><v>3.6399744572e+00</v><v>4.4895913155e+00</v></row>
			<!-- 2023-11-14 22:16:30 UTC / 1700000190 --> <row><v>4.4459459459e+00</v><v>7.4222222222e+00</v><v>-3.4074074074e-01</v><v>2.1111111111e-01</v><v>1.7592592593e-02</v><v>3.7814814815e+00</v><v>4.1052052052e+00</v></row>
			<!-- 2023-11-14 22:16:40 UTC / 1700000200 --> <row><v>NaN</v><v>8.0337164751e+00</v><v>7.3563218391e-02</v><v>2.1609195402e-01</v><v>1.8007662835e-02</v><v>4.0888888889e+00</v><v>NaN</v></row>
			<!-- 2023-11-14 22:16:50 UTC / 1700000210 --> <row><v>1.4250000000e+00</v><v>8.4551724138e+00</v><v>-1.0689655172e-01</v><v>2.1724137931e-01</v><v>-4.4396551724e-02</v><v>4.3000000000e+00</v><v>1.3181034483e+00</v></row>
			<!-- 2023-11-14 22:17:00 UTC / 1700000220 --> <row><v>1.0025000000e+01</v><v>8.6666666667e+00</v><v>-1.5185185185e-01</v><v>2.1111111111e-01</v><v>1.7592592593e-02</v><v>4.4037037037e+00</v><v>9.8731481481e+00</v></row>
		</database>
	</rra>
	<rra>
		<cf>MIN</cf>
		<pdp_per_row>3</pdp_per_row> <!-- 30 seconds -->

		<params>
		<xff>5.0000000000e-01</xff>
		</params>
		<cdp_prep>
			<ds>
			<primary_value>1.4250000000e+00</primary_value>
			<secondary_value>1.0025000000e+01</secondary_value>
			<value>inf</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>8.0337164751e+00</primary_value>
			<secondary_value>8.6666666667e+00</secondary_value>
			<value>inf</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>-1.5185185185e-01</primary_value>
			<secondary_value>-1.5185185185e-01</secondary_value>
			<value>inf</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>2.1111111111e-01</primary_value>
			<secondary_value>2.1111111111e-01</secondary_value>
			<value>inf</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>-4.4396551724e-02</primary_value>
			<secondary_value>1.7592592593e-02</secondary_value>
			<value>inf</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>4.0888888889e+00</primary_value>
			<secondary_value>4.4037037037e+00</secondary_value>
			<value>inf</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>1.3181034483e+00</primary_value>
			<secondary_value>9.8731481481e+00</secondary_value>
			<value>inf</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
		</cdp_prep>
		<database>
			<!-- 2023-11-14 22:15:30 UTC / 1700000130 --> <row><v>2.1500000000e+00</v><v>4.2814814815e+00</v><v>-6.5555555556e-01</v><v>2.1111111111e-01</v><v>-2.7410600255e-02</v><v>2.2121328225e+00</v><v>2.5243295019e+00</v></row>
			<!-- 2023-11-14 22:16:00 UTC / 1700000160 --> <row><v>-3.9000000000e+00</v><v>5.5586206897e+00</v><v>-8.4444444444e-01</v><v>2.1111111111e-01</v><v>-4.4396551724e-02</v><v>2.8517241379e+00</v><v>-3.3452107280e+00</v></row>
			<!-- 2023-11-14 22:16:30 UTC / 1700000190 --> <row><v>2.9500000000e+00</v><v>6.8275862069e+00</v><v>-5.7586206897e-01</v><v>2.1111111111e-01</v><v>-2.7410600255e-02</v><v>3.4862068966e+00</v><v>2.3741379310e+00</v></row>
			<!-- 2023-11-14 22:17:00 UTC / 1700000220 --> <row><v>1.4250000000e+00</v><v>8.0337164751e+00</v><v>-1.5185185185e-01</v><v>2.1111111111e-01</v><v>-4.4396551724e-02</v><v>4.0888888889e+00</v><v>1.3181034483e+00</v></row>
		</database>
	</rra>
	<rra>
		<cf>MAX</cf>
		<pdp_per_row>3</pdp_per_row> <!-- 30 seconds -->

		<params>
		<xff>1.0000000000e-01</xff>
		</params>
		<cdp_prep>
			<ds>
			<primary_value>NaN</primary_value>
			<secondary_value>1.0025000000e+01</secondary_value>
			<value>-inf</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>8.6666666667e+00</primary_value>
			<secondary_value>8.6666666667e+00</secondary_value>
			<value>-inf</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>7.3563218391e-02</primary_value>
			<secondary_value>-1.5185185185e-01</secondary_value>
			<value>-inf</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>2.1724137931e-01</primary_value>
			<secondary_value>2.1111111111e-01</secondary_value>
			<value>-inf</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>1.8007662835e-02</primary_value>
			<secondary_value>1.7592592593e-02</secondary_value>
			<value>-inf</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>4.4037037037e+00</primary_value>
			<secondary_value>4.4037037037e+00</secondary_value>
			<value>-inf</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>NaN</primary_value>
			<secondary_value>9.8731481481e+00</secondary_value>
			<value>-inf</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
		</cdp_prep>
		<database>
			<!-- 2023-11-14 22:15:30 UTC / 1700000130 --> <row><v>1.0900000000e+01</v><v>5.1524904215e+00</v><v>6.4674329502e-01</v><v>2.1609195402e-01</v><v>1.8007662835e-02</v><v>2.6482758621e+00</v><v>1.1546743295e+01</v></row>
			<!-- 2023-11-14 22:16:00 UTC / 1700000160 --> <row><v>8.0250000000e+00</v><v>6.2722860792e+00</v><v>8.3103448276e-01</v><v>2.1724137931e-01</v><v>1.7752234994e-02</v><v>3.2071519796e+00</v><v>7.1805555556e+00</v></row>
			<!-- 2023-11-14 22:16:30 UTC / 1700000190 --> <row><v>4.4459459459e+00</v><v>7.4222222222e+00</v><v>3.3959131545e-01</v><v>2.1724137931e-01</v><v>1.7592592593e-02</v><v>3.7814814815e+00</v><v>4.4895913155e+00</v></row>
			<!-- 2023-11-14 22:17:00 UTC / 1700000220 --> <row><v>NaN</v><v>8.6666666667e+00</v><v>7.3563218391e-02</v><v>2.1724137931e-01</v><v>1.8007662835e-02</v><v>4.4037037037e+00</v><v>NaN</v></row>
		</database>
	</rra>
	<rra>
		<cf>LAST</cf>
		<pdp_per_row>6</pdp_per_row> <!-- 60 seconds -->

		<params>
		<xff>5.0000000000e-01</xff>
		</params>
		<cdp_prep>
			<ds>
			<primary_value>1.0025000000e+01</primary_value>
			<secondary_value>1.0025000000e+01</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>8.6666666667e+00</primary_value>
			<secondary_value>8.6666666667e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>-1.5185185185e-01</primary_value>
			<secondary_value>-1.5185185185e-01</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>2.1111111111e-01</primary_value>
			<secondary_value>2.1111111111e-01</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>1.7592592593e-02</primary_value>
			<secondary_value>1.7592592593e-02</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>4.4037037037e+00</primary_value>
			<secondary_value>4.4037037037e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>9.8731481481e+00</primary_value>
			<secondary_value>9.8731481481e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
		</cdp_prep>
		<database>
			<!-- 2023-11-14 22:15:00 UTC / 1700000100 --> <row><v>3.8250000000e+00</v><v>3.9310344828e+00</v><v>-4.0000000000e-01</v><v>2.1724137931e-01</v><v>8.6206896552e-04</v><v>2.0379310345e+00</v><v>3.4250000000e+00</v></row>
			<!-- 2023-11-14 22:16:00 UTC / 1700000160 --> <row><v>-3.9000000000e+00</v><v>6.2722860792e+00</v><v>5.5478927203e-01</v><v>2.1302681992e-01</v><v>1.7752234994e-02</v><v>3.2071519796e+00</v><v>-3.3452107280e+00</v></row>
			<!-- 2023-11-14 22:17:00 UTC / 1700000220 --> <row><v>1.0025000000e+01</v><v>8.6666666667e+00</v><v>-1.5185185185e-01</v><v>2.1111111111e-01</v><v>1.7592592593e-02</v><v>4.4037037037e+00</v><v>9.8731481481e+00</v></row>
		</database>
	</rra>
</rrd>
